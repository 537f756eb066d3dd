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

// httpClient puts no limit on how many nodes are asked at once.
var httpClient = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute},
	CheckRedirect: checkRedirect,
}

// Node is a node that can be asked questions.
type Node struct {
	Address
	Timeout time.Duration // for each question, however many requests the question takes
}

// token returns the diagnostics' secret. A secret that was read from a file ends in a newline.
func token() string { return strings.TrimSpace(os.Getenv(TokenVariable)) }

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
	Address
	prefix string
}

// ask puts a question to each place that the node's address may mean, until a node answers. Its error is a [*Failure].
func ask[T any](ctx context.Context, n Node, question func(context.Context, mount) (T, error)) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, n.Timeout)
	defer cancel()
	for _, prefix := range n.prefixes {
		answer, err = question(ctx, mount{n.Address, prefix})
		if err == nil {
			return answer, nil
		}
		if !isUnexpected(err) {
			break
		}
	}
	return answer, n.failure(err)
}

// response is an answer that was read whole.
type response struct {
	route  string
	status int
	body   []byte
}

// send makes one request. The body is JSON, or nil.
func (m mount) send(ctx context.Context, method, route string, content []byte, limit int64) (response, error) {
	request, err := http.NewRequestWithContext(ctx, method, m.origin+m.prefix+route, bytes.NewReader(content))
	if err != nil {
		return response{}, err
	}
	if content != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	request.Header.Set("User-Agent", "nodehealth")
	if m.user != nil {
		password, _ := m.user.Password()
		request.SetBasicAuth(m.user.Username(), password)
	} else if token() != "" && strings.HasPrefix(route, diagnostics) {
		request.Header.Set("Authorization", "Bearer "+token())
	}

	answer, err := httpClient.Do(request)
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
