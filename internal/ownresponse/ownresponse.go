// Package ownresponse lets a watched server tell the answers of this module's own handlers from the host's,
// through any middleware, at no cost to either and with nothing more on the wire.
package ownresponse

import "net/http"

// NoStore is the value of Cache-Control in every such answer. Its address is the mark, so it is never copied.
var NoStore = []string{"no-store"}

// Is reports whether a response with this header is one of ours.
func Is(header http.Header) bool {
	values := header["Cache-Control"]
	return len(values) > 0 && &values[0] == &NoStore[0]
}
