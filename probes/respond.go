package probes

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/nodehealth/nodehealth/internal/ownresponse"
	"github.com/nodehealth/nodehealth/internal/wire"
)

// Header values are shared between responses, because Header.Set allocates. Each slice is full to its
// capacity, so middleware that appends to a header gets a copy.
var (
	noStore   = ownresponse.NoStore
	noSniff   = []string{"nosniff"}
	plainText = []string{"text/plain; charset=utf-8"}
	plainJSON = []string{"application/json"}
)

var newline = []byte("\n")

const (
	// A body under largeBody goes into the socket's buffer whether or not the client reads.
	largeBody = 16 << 10
	// sendTimeout is how long a client may keep a large body in memory.
	sendTimeout = 30 * time.Second
)

// answer is a JSON response, ready to be sent any number of times.
type answer struct {
	code int
	body [][]byte // in parts, so that a large part need not be copied
}

func (a answer) size() (size int) {
	for _, part := range a.body {
		size += len(part)
	}
	return size
}

func encode[Body any](code int, body Body) answer {
	encoded, err := json.Marshal(body)
	if err != nil {
		return unwritable(err)
	}
	return answer{code: code, body: [][]byte{encoded, newline}}
}

func unwritable(err error) answer {
	return problem(http.StatusInternalServerError, "the answer cannot be written as JSON: "+err.Error())
}

func problem(code int, cause string) answer { return encode(code, wire.Problem{Error: cause}) }

func (a answer) send(w http.ResponseWriter, r *http.Request) { a.sendAs(w, r, plainJSON) }

func (a answer) sendAs(w http.ResponseWriter, r *http.Request, contentType []string) {
	server, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	if a.size() >= largeBody && (server == nil || server.WriteTimeout <= 0) {
		// If the ResponseWriter takes no deadline, the host's server must deal with slow clients.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(sendTimeout))
	}
	write(w, a.code, contentType, a.body...)
}

func refuse(w http.ResponseWriter, code int, cause string) {
	refusal := problem(code, cause)
	write(w, refusal.code, plainJSON, refusal.body...)
}

// write leaves it to net/http to drop the body of a response to HEAD.
func write(w http.ResponseWriter, code int, contentType []string, body ...[]byte) {
	setHeaders(w, contentType)
	w.WriteHeader(code)
	for _, part := range body {
		_, _ = w.Write(part) // a client that has gone cannot be told
	}
}

func setHeaders(w http.ResponseWriter, contentType []string) {
	header := w.Header()
	header["Cache-Control"] = noStore
	header["Content-Type"] = contentType
	header["X-Content-Type-Options"] = noSniff
}

// allowMethod reports whether the method is GET or HEAD. If not, allowMethod has answered 405.
func allowMethod(w http.ResponseWriter, r *http.Request) bool {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return true
	}
	w.Header().Set("Allow", "GET, HEAD")
	refuse(w, http.StatusMethodNotAllowed, "these routes are read-only: use GET or HEAD")
	return false
}

// codeFor returns the status code of a route that a load balancer may act on.
func codeFor(healthy bool) int {
	if healthy {
		return http.StatusOK
	}
	return http.StatusServiceUnavailable
}
