// Package client asks a node over HTTP, for the commands of nodehealth.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

// TokenVariable names the environment variable that holds the diagnostics secret.
const TokenVariable = "NODEHEALTH_TOKEN"

// DefaultTimeout is how long a command waits for a node unless told otherwise.
const DefaultTimeout = 5 * time.Second

// The most that is read of an answer.
const (
	probeLimit  = 64 << 10
	reportLimit = 64 << 20
	errorsLimit = 256 << 20 // a node stores up to 64 MiB of text, which JSON's escapes lengthen
)

const maxRedirects = 5

// Client asks nodes. It is safe for concurrent use, and puts no limit on how many it asks at once.
type Client struct {
	http    *http.Client
	token   string
	timeout time.Duration
}

// New returns a client that gives each question timeout in all, however many requests it takes.
func New(timeout time.Duration) (*Client, error) {
	if timeout <= 0 {
		return nil, fmt.Errorf("--timeout is %v; it must be above zero", timeout)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	return &Client{
		http:    &http.Client{Transport: transport, CheckRedirect: checkRedirect},
		token:   strings.TrimSpace(os.Getenv(TokenVariable)), // a secret that was read from a file ends in a newline
		timeout: timeout,
	}, nil
}

// Close drops the connections that are kept for later questions.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// checkRedirect is stricter than net/http, which passes credentials on to subdomains, to other ports and from
// https to http.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return errors.New("too many redirects")
	}
	if earlier[0].Method != http.MethodGet { // the request could go on as a GET, and seem to have worked
		return errors.New("the address redirects, and a change follows no redirect: give the node's own URL")
	}
	first := earlier[0].URL
	if next.URL.Host != first.Host || first.Scheme == "https" && next.URL.Scheme != "https" {
		next.Header.Del("Authorization")
	}
	return nil
}

// mount is one place where a node's handlers may be.
type mount struct {
	client  *Client
	address Address
	prefix  string
}

// ask puts a question to each place that the address may mean, until a node answers. Its error is a [*Failure].
func ask[T any](ctx context.Context, c *Client, address Address, question func(context.Context, mount) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var answer T
	var err error
	for _, prefix := range address.prefixes {
		answer, err = question(ctx, mount{c, address, prefix})
		if err == nil {
			return answer, nil
		}
		if !isUnexpected(err) {
			break
		}
	}
	return answer, c.failure(address, err)
}

// response is an answer that was read whole.
type response struct {
	route  string
	status int
	body   []byte
}

func (m mount) get(ctx context.Context, route string, limit int64) (response, error) {
	return m.send(ctx, http.MethodGet, route, nil, limit)
}

// send makes one request. The body is JSON, or nil.
func (m mount) send(ctx context.Context, method, route string, content []byte, limit int64) (response, error) {
	request, err := http.NewRequestWithContext(ctx, method, m.address.origin+m.prefix+route, bytes.NewReader(content))
	if err != nil {
		return response{}, err
	}
	if content != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	request.Header.Set("User-Agent", "nodehealth")
	if user := m.address.user; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	} else if m.client.token != "" && strings.HasPrefix(route, diagnostics) {
		request.Header.Set("Authorization", "Bearer "+m.client.token)
	}

	answer, err := m.client.http.Do(request)
	if err != nil {
		return response{}, err
	}
	defer answer.Body.Close()
	path, _, _ := strings.Cut(m.prefix+route, "?")
	body, err := io.ReadAll(http.MaxBytesReader(nil, answer.Body, limit))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return response{}, fmt.Errorf("the answer to %s is longer than the limit of %d KiB", path, limit>>10)
	}
	return response{route: path, status: answer.StatusCode, body: body}, err
}
