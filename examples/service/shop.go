package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
)

const (
	cacheFor    = time.Hour
	ordersInRun = 50
)

// shop takes orders, and charges for them later. It uses only the drivers' own types, and knows nothing of health.
type shop struct {
	db          *pgxpool.Pool
	cache       *redis.Client
	payments    *http.Client
	paymentsURL string
	news        *news
}

type order struct{ ID, Cents int64 }

func newShop(db *pgxpool.Pool, cache *redis.Client, payments *http.Client, paymentsURL string) *shop {
	return &shop{db, cache, payments, paymentsURL, newNews()}
}

func (s *shop) addRoutes(mux *http.ServeMux) {
	mux.HandleFunc("POST /orders", s.placeOrder)
	mux.HandleFunc("GET /orders/{id}", s.showOrder)
	mux.Handle("GET /events", s.news)
}

func (s *shop) placeOrder(w http.ResponseWriter, r *http.Request) {
	cents, err := strconv.ParseInt(r.FormValue("cents"), 10, 64)
	if err != nil || cents <= 0 {
		http.Error(w, "cents must be a whole number above zero", http.StatusBadRequest)
		return
	}
	placed := order{Cents: cents}
	err = s.db.QueryRow(r.Context(), "insert into orders (cents) values ($1) returning id", cents).Scan(&placed.ID)
	if err != nil {
		fail(w, err)
		return
	}
	s.news.publish(placed.String())
	respond(w, http.StatusCreated, placed.String())
}

// showOrder reads from the database if the cache misses, or is away.
func (s *shop) showOrder(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	key, found := fmt.Sprint("order:", id), order{ID: id}
	cached, err := s.cache.Get(r.Context(), key).Result()
	if err == nil {
		respond(w, http.StatusOK, cached)
		return
	}
	err = s.db.QueryRow(r.Context(), "select cents from orders where id = $1", id).Scan(&found.Cents)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		http.NotFound(w, r)
	case err != nil:
		fail(w, err)
	default:
		s.cache.Set(r.Context(), key, found.String(), cacheFor)
		respond(w, http.StatusOK, found.String())
	}
}

// bill charges for the oldest orders that are not paid.
func (s *shop) bill(ctx context.Context) error {
	rows, _ := s.db.Query(ctx, "select id, cents from orders where not paid order by id limit $1", ordersInRun) // CollectRows returns the query's error
	unpaid, err := pgx.CollectRows(rows, pgx.RowToStructByPos[order])
	if err != nil {
		return err
	}
	for _, o := range unpaid {
		if err := s.charge(ctx, o); err != nil {
			return fmt.Errorf("order %d: %w", o.ID, err)
		}
		if _, err := s.db.Exec(ctx, "update orders set paid = true where id = $1", o.ID); err != nil {
			return err
		}
	}
	return nil
}

func (s *shop) charge(ctx context.Context, o order) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.paymentsURL, strings.NewReader(o.String()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", fmt.Sprint("order-", o.ID)) // another node, or the next run, may charge it again
	response, err := s.payments.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the charge was answered with %s", response.Status)
	}
	return nil
}

// String returns the order as JSON.
func (o order) String() string { return fmt.Sprintf(`{"id":%d,"cents":%d}`, o.ID, o.Cents) }

func respond(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintln(w, body)
}

func fail(w http.ResponseWriter, err error) {
	log.Print(err)
	http.Error(w, "the orders cannot be reached", http.StatusInternalServerError)
}
