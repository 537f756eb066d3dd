// Package release holds the tests that today's code keeps the promises of the first release, commit 94035df.
//
// That commit's programs wrote, or were given, all that is in testdata/v1. None of it is ever rewritten: a later release
// adds a folder of its own. scripts/api holds the Go API.
package release
