package httpwatch_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/messages"
)

func ExampleHandler() {
	health, err := actors.New("node-1", actors.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no such table", http.StatusInternalServerError)
	})
	handler, err := httpwatch.Handler(health, "api", mux)
	if err != nil {
		log.Fatal(err)
	}

	for _, path := range []string{"/orders/1", "/orders/2"} {
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil))
	}
	report, err := health.Health(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for pattern, route := range report.Find("routes/api").Details.(*messages.RoutesDetails).Routes {
		fmt.Println(pattern, "failed", route.Failed, "of", route.Requests)
	}
	// Output: GET /orders/{id} failed 2 of 2
}

// Wrap middleware too, so that a deadlock in it is found, and say which mux is behind it.
func ExampleRoutesOf() {
	health, err := actors.New("node-1")
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	handler, err := httpwatch.Handler(health, "api", http.MaxBytesHandler(mux, 1<<20), httpwatch.RoutesOf(mux))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", handler))
}

func ExampleTransport() {
	payments := httptest.NewServer(http.NotFoundHandler())
	defer payments.Close()
	health, err := actors.New("node-1", actors.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	transport, err := httpwatch.Transport(health, "payments", http.DefaultTransport)
	if err != nil {
		log.Fatal(err)
	}

	response, err := (&http.Client{Transport: transport}).Get(payments.URL)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	report, err := health.Health(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Status, "is an answer:", report.Find("secondaryStores/payments").Details.(*messages.StoreDetails).Calls.Succeeded)
	// Output: 404 Not Found is an answer: 1
}
