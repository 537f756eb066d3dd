// Package part is all the code that can be on a stack in an incident. The test builds the shop with several copies of
// this package, so that each link can be in the same package as the last or in another.
//
// The copy called stock has this file as stock_part.go. Only the chain's goroutines run the code in links.go, bugs.go,
// leak.go, outside.go and moving.go, so the name of a file tells whether a line is one of the chain's.
package part

import (
	"maps"
	"path"
	"reflect"
	"time"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

type part struct{}

// name is that of this copy.
var name = plan.Package(path.Base(reflect.TypeFor[part]().PkgPath()))

func init() { stage.Parts[name] = part{} }

// An ending is the last code of the chain. It returns soon unless it is called as faulty.
type ending func(piece stage.Piece, faulty bool)

type endings map[plan.Ending]func(*stage.Scene) ending

func (part) Ending(s *stage.Scene) stage.Step {
	all := maps.Clone(bugs)
	maps.Copy(all, outside)
	maps.Copy(all, moving)
	end := all[s.Ending](s)
	return func(piece stage.Piece) {
		time.Sleep(s.Beat() / 10) // healthy work takes some time too, so the chain can be seen while all is well
		if !s.Faulty.Load() {
			end(piece, false)
			return
		}
		entered := s.Entered.Add(1)
		if entered == 1 {
			stage.Tell(plan.News{FaultMet: true})
		}
		end(piece, true)
		s.Returned.Add(1)
	}
}
