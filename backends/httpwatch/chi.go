package httpwatch

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strings"
)

// chi keeps a request's route in a copy of the request, which a handler around the router never sees. So the
// router is asked beforehand, through its exported method Find. The call is made by reflection, so that a
// program without chi does not depend on chi.

// chiRouting is the part of *chi.Context that is used here.
type chiRouting interface{ RoutePattern() string }

// findInChi returns the *chi.Context that a request will have once a chi router has routed it. It returns nil for any
// other handler.
func findInChi(router http.Handler, r *http.Request) (routed chiRouting, found bool) {
	if _, mayBeChi := router.(interface{ Mount(string, http.Handler) }); !mayBeChi {
		return nil, false
	}
	find := reflect.ValueOf(router).MethodByName("Find")
	if !find.IsValid() || !isChiFind(find.Type()) {
		return nil, false
	}
	fresh := reflect.New(find.Type().In(0).Elem())
	path := cmp.Or(r.URL.RawPath, r.URL.Path, "/")
	pattern := find.Call([]reflect.Value{fresh, reflect.ValueOf(r.Method), reflect.ValueOf(path)})[0]
	return fresh.Interface().(chiRouting), pattern.String() != ""
}

// isChiFind reports whether a method is func(*chi.Context, method, path string) string.
func isChiFind(method reflect.Type) bool {
	text := reflect.TypeFor[string]()
	return method.NumIn() == 3 && method.In(1) == text && method.In(2) == text && method.NumOut() == 1 && method.Out(0) == text &&
		method.In(0).Kind() == reflect.Pointer && method.In(0).Implements(reflect.TypeFor[chiRouting]())
}

func chiPattern(router http.Handler, r *http.Request) (pattern string, isChi bool) {
	routed, found := findInChi(router, r)
	if !found {
		return "", routed != nil
	}
	pattern = routed.RoutePattern()
	if strings.HasSuffix(pattern, "/*") { // a mount takes every method
		return pattern, true
	}
	return withMethod(r.Method, pattern), true
}

// withChiRouting returns a request for which chi.RouteContext works, if router is chi's. It is for the function
// of [RouteBy], and is never served.
func withChiRouting(router http.Handler, r *http.Request) *http.Request {
	routed, _ := findInChi(router, r)
	if routed == nil {
		return r
	}
	return r.WithContext(routedContext{r.Context(), routed})
}

type routedContext struct {
	context.Context
	routed chiRouting
}

// Value recognises chi's key by its package, which defines no other key.
func (c routedContext) Value(key any) any {
	keyType := reflect.TypeOf(key)
	if keyType != nil && keyType.Kind() == reflect.Pointer && keyType.Elem().PkgPath() == reflect.TypeOf(c.routed).Elem().PkgPath() {
		return c.routed
	}
	return c.Context.Value(key)
}
