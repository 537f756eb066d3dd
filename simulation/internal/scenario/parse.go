package scenario

import (
	"fmt"
	"strconv"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/internal/yamlfile"
)

// Load reads the scenarios of a file. An error names the file and the line.
func Load(path string) ([]Scenario, error) {
	file, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return readAll(file)
}

// Parse reads the scenarios in data, as [Load] does. An error calls the file by this name.
func Parse(name string, data []byte) ([]Scenario, error) {
	file, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	return readAll(file)
}

func readAll(file *yamlfile.File) (scenarios []Scenario, err error) {
	if len(file.Documents) == 0 {
		file.Fail(1, "the file holds no scenario, and so expects nothing")
	}
	for i, document := range file.Documents {
		s := Scenario{File: file.Name, Line: document.Line(), Name: fmt.Sprint("scenario ", i+1), Options: actors.DefaultOptions()}
		document.Read(yamlfile.Readers{
			"name":    func(v yamlfile.Value) { s.Name = v.Text() },
			"seed":    func(v yamlfile.Value) { s.Seed = readSeed(v) },
			"options": func(v yamlfile.Value) { s.Options = optionsfile.Decode(v, actors.DefaultOptions()) },
			// These two are read below. The node needs the options and the steps need the node, in whatever order they come.
			"node":  func(yamlfile.Value) {},
			"steps": func(yamlfile.Value) {},
		})
		if node, found := document.Get("node"); found {
			s.Node = readNode(node, s.Options)
		}
		if steps, found := document.Get("steps"); found {
			s.Steps = yamlfile.List(steps, newStepReader(s.Node).read)
		}
		if file.Err() != nil {
			break
		}
		checkCourse(file, s)
		scenarios = append(scenarios, s)
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	return scenarios, nil
}

func readSeed(v yamlfile.Value) uint64 {
	seed, err := strconv.ParseUint(v.Text(), 10, 64)
	if err != nil {
		v.Refuse("a whole number that is not negative")
	}
	return seed
}
