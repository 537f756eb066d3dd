package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-chi/chi/v5"
)

const maxFeedSize = 1 << 20

// reader keeps a copy of each feed.
type reader struct {
	db     *sql.DB
	pool   pool
	client *http.Client
}

func migrate(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, `create table if not exists feeds (
		id serial primary key, url text not null unique, content bytea not null default '', queued_at timestamptz)`)
	return err
}

func (app *reader) addRoutes(router chi.Router) {
	router.Post("/feeds", app.subscribe)
	router.Get("/feeds/{id}", app.show)
}

func (app *reader) subscribe(w http.ResponseWriter, r *http.Request) {
	address, err := url.Parse(r.FormValue("url"))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		http.Error(w, "url must be an HTTP address", http.StatusBadRequest)
		return
	}
	const insert = "insert into feeds (url) values ($1) on conflict (url) do update set url = excluded.url returning id"
	var id int
	if err := app.db.QueryRowContext(r.Context(), insert, address.String()).Scan(&id); err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Location", fmt.Sprint("/feeds/", id))
	w.WriteHeader(http.StatusCreated)
}

func (app *reader) show(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.ParseInt(chi.URLParam(r, "id"), 10, 32)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	var content []byte
	err = app.db.QueryRowContext(r.Context(), "select content from feeds where id = $1", id).Scan(&content)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		http.NotFound(w, r)
	case err != nil:
		fail(w, err)
	default:
		w.Header().Set("Content-Type", "text/plain") // a stranger wrote it
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = w.Write(content) // the caller may have left
	}
}

func fail(w http.ResponseWriter, err error) {
	log.Print(err)
	http.Error(w, "the database failed", http.StatusInternalServerError)
}

// schedule hands the workers the feeds that have waited longest, as many as their queue has room for.
func (app *reader) schedule(ctx context.Context) error {
	rows, err := app.db.QueryContext(ctx, `update feeds set queued_at = now()
		where id in (select id from feeds order by queued_at nulls first limit $1) returning url`, app.pool.room())
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var address string
		if err := rows.Scan(&address); err != nil {
			return err
		}
		err := app.pool.submit(ctx, func() {
			if err := app.refresh(ctx, address); err != nil {
				log.Printf("refresh a feed: %v", err)
			}
		})
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

func (app *reader) refresh(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := app.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", request.URL.Host, response.StatusCode)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, maxFeedSize))
	if err != nil {
		return err
	}
	_, err = app.db.ExecContext(ctx, "update feeds set content = $1 where url = $2", content, address)
	return err
}
