package client

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Address is where a node's handlers are mounted. It prints without its credentials.
type Address struct {
	origin   string // scheme, host and port
	user     *url.Userinfo
	prefixes []string // to try in order; more than one when a path may be a route or a prefix

	// Pasted is the plain probe that the URL named, if it named one.
	Pasted Probe
}

// ParseAddress reads a URL as people type or paste it: with or without a scheme, a prefix or one of the routes.
// Its errors never hold the password.
func ParseAddress(typed string) (Address, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(typed), "://")
	if !found || strings.ContainsAny(scheme, ":/@") {
		scheme, rest = "http", strings.TrimSpace(typed)
	}
	// Credentials come off first, because the errors of url.Parse quote them.
	user, rest, err := cutCredentials(rest)
	if err != nil {
		return Address{}, err
	}
	scheme = strings.ToLower(scheme)
	if scheme != "http" && scheme != "https" {
		return Address{}, fmt.Errorf("the URL's scheme is %q; use http or https", scheme)
	}
	rest, query, _ := strings.Cut(rest, "?")
	if _, err := strconv.ParseUint(rest, 10, 16); err == nil {
		rest = ":" + rest
	}
	if strings.HasPrefix(rest, ":") {
		rest = "localhost" + rest
	}
	parsed, err := url.Parse(scheme + "://" + rest)
	if err != nil {
		return Address{}, fmt.Errorf("%q is not a URL: %w", rest, errors.Unwrap(err))
	}
	if parsed.Hostname() == "" {
		return Address{}, fmt.Errorf("the URL %q has no host; write it like localhost:8080", rest)
	}

	address := Address{origin: (&url.URL{Scheme: scheme, Host: parsed.Host}).String(), user: user}
	address.readPath(parsed.EscapedPath())
	if values, _ := url.ParseQuery(query); address.Pasted.Route != "" {
		address.Pasted.Exclude = values["exclude"]
	}
	return address, nil
}

func cutCredentials(typed string) (user *url.Userinfo, rest string, err error) {
	at := strings.LastIndex(typed, "@")
	if at < 0 {
		return nil, typed, nil
	}
	parsed, err := url.Parse("http://" + typed[:at] + "@host")
	if err != nil || strings.ContainsAny(typed[:at], "/?#") {
		return nil, "", errors.New("cannot read the URL's part before @: percent-encode its password, or use " + TokenVariable)
	}
	return parsed.User, typed[at+1:], nil
}

// readPath finds the prefix in a path, which may have been pasted with one of the node's routes after it.
func (a *Address) readPath(path string) {
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	prefix := func(length int) string { return strings.TrimSuffix("/"+strings.Join(segments[:length], "/"), "/") }

	for i, segment := range segments {
		switch route := Route(segment); {
		case route == Readiness || route == Liveness || route == Startup:
			a.prefixes = []string{prefix(i)}
			a.Pasted = Probe{Route: route, Check: strings.Join(segments[i+1:], "/")}
			return
		case (segment == "debug" || segment == "actuator") && i+1 < len(segments) && segments[i+1] == "health":
			a.prefixes = []string{prefix(i)}
			return
		}
	}
	// "health" and "supervisor" are routes, but a host may use either as its prefix too.
	a.prefixes = []string{prefix(len(segments))}
	for i, segment := range slices.Backward(segments) {
		if segment == "health" || segment == "supervisor" {
			a.prefixes = append(a.prefixes, prefix(i))
		}
	}
}

// String gives the origin and the prefix.
func (a Address) String() string { return a.origin + a.prefixes[0] }
