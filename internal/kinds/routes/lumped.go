package routes

import (
	"fmt"
	"strings"
)

// maxLumpedNames bounds the routes that the hint names.
const maxLumpedNames = 5

// Lumped notes that the request's route stands for many paths, which a router further in may tell apart.
func (r *Request) Lumped() {
	if !r.ignored.Load() {
		r.route.Load().lumped.Set(true)
	}
}

// hint says which routes are lumped together, and what to do about that. It is empty if none is.
func (s *Routes) hint() string {
	var names []string
	for _, r := range s.table.Load().sorted {
		if r.lumped.Load() && len(names) < maxLumpedNames {
			names = append(names, fmt.Sprintf("%q", r.rule.Name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Routes are not told apart under " + strings.Join(names, ", ") + ", so one that fails can hide among the rest. " +
		"If a ServeMux is behind middleware there, pass it to httpwatch.RoutesOf. Wrap a chi router itself, with httpwatch.Server.Wrap. " +
		"In another router, call httpwatch.SetRoute."
}
