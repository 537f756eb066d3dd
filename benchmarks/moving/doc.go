// Package moving runs the code of docs/guides/moving.md with the other libraries' own checks. It lives in this module to
// keep those out of users' builds.
package moving
