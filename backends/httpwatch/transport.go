package httpwatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/internal/kinds/store"
	"github.com/nodehealth/nodehealth/internal/runtime"
)

// Transport returns next, watched as a secondary store that needs no probe. Work that hangs in a call through the
// transport is not mistaken for a deadlock. Calls are recorded under their method, or under the name given to
// [backends.WithOperation].
//
// An error, a server error and 429 are failures, and any other status is an answer. A request whose own body cannot
// be read counts as nothing. Once the transport has called more than one host, it is judged by the share of its
// calls that fail, and the report names the hosts.
//
// The options are [backends.WithProbe], [backends.AsPrimary] and [backends.StoreOptions].
func Transport(health *actors.NodeHealth, name string, next http.RoundTripper, options ...backends.Option) (http.RoundTripper, error) {
	if isNilTransport(next) {
		return nil, fmt.Errorf("dependency %q: its transport is nil", name)
	}
	client, err := NewClient(health, name, options...)
	if errors.Is(err, runtime.ErrNameTaken) {
		return nil, fmt.Errorf("%w; to watch several transports under one name, use httpwatch.NewClient", err)
	}
	if err != nil {
		return nil, err
	}
	return client.Wrap(next), nil
}

// A Client watches any number of transports under one name.
type Client struct {
	// Store is for [actors.WaitsOn], and for marking an operation as required or as meant to block.
	Store *actors.Store
}

// NewClient adds a store that counts the calls of every transport that [Client.Wrap] returns. The calls are judged, and
// the options apply, as [Transport] describes.
func NewClient(health *actors.NodeHealth, name string, options ...backends.Option) (*Client, error) {
	added, err := wiring.AddDependency(health, name, options)
	if err != nil {
		return nil, err
	}
	return &Client{added}, nil
}

// Wrap returns next, watched. The Client keeps no state for a transport, so Wrap may be called for each request. A nil
// transport stands for [http.DefaultTransport], as it does in an [http.Client].
func (c *Client) Wrap(next http.RoundTripper) http.RoundTripper {
	if isNilTransport(next) {
		next = http.DefaultTransport
	}
	if StoreOf(next) == c.Store {
		return next // or each call would count twice
	}
	return &transport{next, c.Store}
}

func isNilTransport(next http.RoundTripper) bool {
	return next == nil || next == (*http.Transport)(nil)
}

// StoreOf returns the store of a transport that [Transport] made, or nil. It is for [actors.WaitsOn], and for
// marking an operation as required or as meant to block.
func StoreOf(watched http.RoundTripper) *actors.Store {
	if t, ok := watched.(*transport); ok {
		return t.store
	}
	return nil
}

type transport struct {
	next  http.RoundTripper
	store *actors.Store
}

func (t *transport) RoundTrip(r *http.Request) (response *http.Response, err error) {
	if r.URL == nil || r.URL.Host == "" {
		return t.next.RoundTrip(r) // the transport refuses the request, through no fault of the server
	}
	operation := (*store.Operation)(t.store.Operation(wiring.Operation(r.Context(), cmp.Or(r.Method, http.MethodGet))))
	host := strings.ToLower(r.URL.Host)
	sent, upload := followUpload(r)
	_ = operation.CallHost(r.Context(), host, func(context.Context) error { // the caller gets what the transport gave
		response, err = t.next.RoundTrip(sent) //nolint:bodyclose // the caller does
		outcome := outcomeOf(response, err)
		if outcome != nil && upload.ruined(r) {
			return wiring.ErrRuined
		}
		return outcome
	})
	if visit := visitOf(r.Context()); visit != nil && isTooLarge(err) {
		visit.request.Ignore() // a proxy answers 502 here, but its own caller sent too much
	}
	if err != nil || response == nil {
		return response, err
	}
	if response.Request == sent {
		response.Request = r
	}
	if response.Body != nil && response.Body != http.NoBody && !isStream(response) {
		response.Body = &body{ReadCloser: response.Body, ctx: r.Context(), operation: operation, host: host}
	}
	return response, nil
}

// CloseIdleConnections is what [http.Client.CloseIdleConnections] looks for.
func (t *transport) CloseIdleConnections() {
	if next, ok := t.next.(interface{ CloseIdleConnections() }); ok {
		next.CloseIdleConnections()
	}
}

// outcomeOf returns the error to record for a round trip.
func outcomeOf(response *http.Response, err error) error {
	switch {
	case err != nil && (isRefusal(err) || isTooLarge(err)):
		return wiring.ErrRuined
	case err != nil:
		return err
	case response == nil: // http.Client makes an error of this
		return wiring.ErrRuined
	case isServerError(response.StatusCode) || response.StatusCode == http.StatusTooManyRequests:
		return statusError(response.StatusCode)
	default:
		return nil
	}
}

// isRefusal reports whether net/http refused to send the request. Those errors have no types of their own.
func isRefusal(err error) bool {
	message := strings.TrimPrefix(err.Error(), "net/http: HTTP/1.x transport connection broken: ")
	refusals := []string{"net/http: invalid ", "unsupported protocol scheme", "http: nil Request.", "http: ContentLength="}
	return slices.ContainsFunc(refusals, func(start string) bool { return strings.HasPrefix(message, start) })
}

func isTooLarge(err error) bool {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	return tooLarge
}

// isStream reports whether a body is meant to wait between its parts. After a switch of protocols the caller also
// writes to the body, so that body must not be wrapped.
func isStream(response *http.Response) bool {
	kind := response.Header.Get("Content-Type")
	return response.StatusCode == http.StatusSwitchingProtocols ||
		strings.Contains(kind, "stream") && !strings.Contains(kind, "octet-stream") || strings.Contains(kind, "ndjson") || strings.Contains(kind, "grpc")
}

// body counts each read as a call under way, because a server can also hang or fail after it has sent its header.
type body struct {
	io.ReadCloser
	ctx       context.Context
	operation *store.Operation
	host      string
	over      atomic.Bool // the body has failed or been closed, so further errors say nothing of the server
}

func (b *body) Read(into []byte) (int, error) {
	call := b.operation.BeginAtHost(b.host)
	defer call.Discard() // the success has been counted already
	inTime := b.ctx.Err() == nil
	n, err := b.ReadCloser.Read(into)
	if err == nil || errors.Is(err, io.EOF) || !inTime {
		return n, err
	}
	wasOver := b.over.Swap(true)
	switch {
	case wasOver:
	case wiring.Cancelled(b.ctx):
		call.End(context.Canceled) // whatever cause the caller gave
	default:
		call.End(err)
	}
	return n, err
}

func (b *body) Close() error {
	b.over.Store(true)
	return b.ReadCloser.Close()
}
