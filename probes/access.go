package probes

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// Access says who may see the diagnostics. Make one with [Secret] or [GuardedByHost]; [Diagnostics]
// refuses the zero value.
type Access struct {
	guardedByHost bool
	digest        *[sha256.Size]byte // of the secret; comparing digests keeps even the secret's length out of the timing
}

// Secret admits requests that carry the secret as a bearer token, or as the Basic password of any user. A browser
// sends a Basic password. The secret is never read from a URL's query, where logs would keep it. Space around the
// secret, such as a file's last newline, is ignored.
func Secret(secret string) Access {
	if strings.TrimSpace(secret) == "" {
		return Access{}
	}
	return Access{digest: new(digestOf(secret))}
}

// GuardedByHost admits every request. Use it only if something else keeps strangers away, such as your own
// middleware or a listener on loopback.
func GuardedByHost() Access { return Access{guardedByHost: true} }

// admit reports whether the request may go on. If not, admit has answered 401.
func (a Access) admit(w http.ResponseWriter, r *http.Request) bool {
	if a.guardedByHost {
		return true
	}
	offered, cause := offeredSecret(r), "the secret is wrong"
	if digest := digestOf(offered); subtle.ConstantTimeCompare(digest[:], a.digest[:]) == 1 {
		return true
	}
	if offered == "" {
		cause = "the diagnostics need their secret, as a bearer token or a Basic password"
	}
	w.Header().Add("WWW-Authenticate", `Basic realm="nodehealth", charset="UTF-8"`)
	w.Header().Add("WWW-Authenticate", `Bearer realm="nodehealth"`)
	refuse(w, http.StatusUnauthorized, cause)
	return false
}

func offeredSecret(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

func digestOf(secret string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.TrimSpace(secret)))
}
