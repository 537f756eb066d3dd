// Package suite holds the built-in scenarios.
package suite

import (
	"embed"
	"io/fs"

	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

//go:embed cases/*.yaml
var cases embed.FS

// Load returns every scenario in the folder "cases", by file name and then in the file's order.
func Load() (all []scenario.Scenario, err error) {
	paths, _ := fs.Glob(cases, "cases/*.yaml") // only a bad pattern could fail
	for _, path := range paths {
		data, _ := cases.ReadFile(path) // the file is in the program
		scenarios, err := scenario.Parse(path, data)
		if err != nil {
			return nil, err
		}
		all = append(all, scenarios...)
	}
	return all, nil
}
