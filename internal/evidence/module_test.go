package evidence

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
)

func TestTheHostsCodeIsKnownHoweverItWasBuilt(t *testing.T) {
	const driver = "dep\tgithub.com/jackc/pgx/v5\tv5.7.0\th1:x\n"
	for name, c := range map[string]struct{ info, own string }{
		"go build .":             {"path\tshop\nmod\tshop\t(devel)\t\n", "shop"},
		"go build main.go":       {"path\tcommand-line-arguments\ndep\tshop\t(devel)\t\n", "shop"},
		"the same in a go.work":  {"path\tcommand-line-arguments\ndep\tcorp.io/lib\t(devel)\t\ndep\tcorp.io/shop\t(devel)\t\n", "corp.io/shop"},
		"a module with no dot":   {"path\tshop\nmod\tshop\t(devel)\t\ndep\tcommon\tv0.0.0\n=>\t../common\t(devel)\t\n", "common"},
		"a driver that is local": {"path\tcommand-line-arguments\ndep\tgithub.com/jackc/puddle\tv1.0.0\n=>\t../puddle\t(devel)\t\ndep\tshop\t(devel)\t\n", "shop"},
	} {
		info, err := debug.ParseBuildInfo(c.info + driver)
		require.NoError(t, err, name)
		frames := []messages.Frame{
			{Function: "sync.(*Mutex).Lock"},
			{Function: "github.com/jackc/puddle.(*Pool).Acquire"},
			{Function: "github.com/jackc/pgx/v5.(*Conn).Exec"},
			{Function: c.own + "/store.(*Cache).Get"},
			{Function: "main.main.func1"},
		}
		line, _ := mainModuleOf(info).Line(frames)
		assert.Equal(t, frames[3], line, name)
	}
}
