package hostvalue_test

import (
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/hostvalue"
	"github.com/nodehealth/nodehealth/internal/text"
)

type hidden string

func (hidden) String() string { return "(hidden)" }

type guarded struct{ mu *sync.Mutex }

func (guarded) String() string { return "it would have locked" }

type list struct{ next *list }

func (*list) String() string { return "it would have gone round" }

type broken int

func (broken) String() string { panic("boom") }

func TestWhatIsShownOfAValue(t *testing.T) {
	type settings struct {
		Wait     time.Duration
		Pin, pin hidden
		Password string
		byName   map[string]int
		inner    any
	}
	for _, c := range []struct {
		value       any
		plain, lent string // lent is empty if it is the same
	}{
		{value: nil, plain: "<nil>"},
		{value: [2]any{-1.5, true}, plain: "[-1.5 true]"},
		{value: map[string]int{"a": 1}, plain: "<map[string]int>"},
		{value: &settings{}, plain: "<*hostvalue_test.settings>"},
		{
			value: settings{time.Second, "1234", "1234", "two words", nil, uint8(7)},
			plain: "{Wait:1s Pin:(hidden) pin:<hostvalue_test.hidden> Password:*** byName:<map[string]int> inner:7}",
		},
		{value: guarded{mu: nil}, plain: "<hostvalue_test.guarded>"},
		{value: &list{next: nil}, plain: "<*hostvalue_test.list>"},
		{value: broken(1), plain: "<hostvalue_test.broken>"},
		{[]string{"a", "b"}, "<[]string>", "[a b]"},
		{[]any{[]any{1}}, "<[]interface {}>", "[<[]interface {}>]"},
		{[]byte("ab"), "<[]uint8>", "ab"},
		{net.IPv4(127, 0, 0, 1), "<net.IP>", "127.0.0.1"},
		{&url.URL{Scheme: "http", Host: "db"}, "<*url.URL>", "http://db"},
	} {
		if c.lent == "" {
			c.lent = c.plain
		}
		assert.Equal(t, c.plain, hostvalue.Describe(c.value))
		assert.Equal(t, c.lent, hostvalue.DescribeLent(c.value))
	}
}

func TestAHugeValueIsReadOnlyInPart(t *testing.T) {
	type link struct{ Next any }
	var deep any
	for range 1_000_000 {
		deep = link{deep}
	}
	for _, value := range []any{deep, make([]int, 1<<20), strings.Repeat("x", 1<<20), make([]byte, 1<<20)} {
		assert.Less(t, len(hostvalue.DescribeLent(value)), 2*text.Window)
	}
}
