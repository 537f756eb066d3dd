// Package release holds the tests that today's code keeps the promises of earlier releases.
//
// Each release has a folder in testdata: v1 is commit 94035df, and v2 is commit e85a5ff. The programs of that commit
// wrote, served or accepted every file in the folder. A file is never rewritten: a later release adds a folder of its
// own. The Go API of each release is kept by scripts/api.
package release
