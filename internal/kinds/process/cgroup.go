package process

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// unlimited is less than what cgroups version 1 shows for no limit, and more than any machine has.
const unlimited = 1 << 60

// controller is how one version of cgroups shows memory.
type controller struct {
	// limits are where the kernel kills the cgroup's processes, or throttles them. The lowest counts.
	limits []string
	usage  string
	// reclaimable are the entries of memory.stat that the kernel takes back before it kills. Shared memory
	// and tmpfs are in none of them.
	reclaimable []string
	// kernel is the file with the kernel's own part of the usage, if memory.stat does not break that down. Much of
	// it can be the cache of file names and inodes, which grows up to the limit and is then reclaimed.
	kernel string
}

var (
	version1 = controller{
		limits: []string{"memory.limit_in_bytes"}, usage: "memory.usage_in_bytes",
		reclaimable: []string{"total_inactive_file", "total_active_file"}, kernel: "memory.kmem.usage_in_bytes",
	}
	version2 = controller{
		limits: []string{"memory.max", "memory.high"}, usage: "memory.current",
		reclaimable: []string{"inactive_file", "active_file", "slab_reclaimable"},
	}
)

// cgroup reads the memory of this process's cgroup.
type cgroup struct {
	root fs.FS

	located bool
	controller
	folders []string // the process's own cgroup, and its ancestors as far as they are mounted
}

// memory returns the usage of the cgroup that is nearest to its limit. A pod's limit can be reached before its
// container's.
func (c *cgroup) memory() (tightest rules.Supply) {
	if !c.located {
		err := c.locate()
		c.located = err == nil || errors.Is(err, fs.ErrNotExist) // any other error, such as a lack of descriptors, is retried
	}
	for _, folder := range c.folders {
		if supply := c.memoryOf(folder); supply.Limit > 0 && supply.Share() >= tightest.Share() {
			tightest = supply
		}
	}
	return tightest
}

func (c *cgroup) memoryOf(folder string) (none rules.Supply) {
	limit := int64(unlimited)
	for _, name := range c.limits {
		if bytes, err := c.number(folder, name); err == nil { // version 2 says "max" for none
			limit = min(limit, bytes)
		}
	}
	if limit == unlimited {
		return none
	}
	used, usageErr := c.number(folder, c.usage)
	stat, statErr := fs.ReadFile(c.root, path.Join(folder, "memory.stat"))
	if usageErr != nil || statErr != nil {
		return none
	}
	for line := range strings.Lines(string(stat)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if bytes, err := strconv.ParseInt(value, 10, 64); err == nil && slices.Contains(c.reclaimable, name) {
			used -= bytes
		}
	}
	if c.kernel != "" {
		if bytes, err := c.number(folder, c.kernel); err == nil { // a kernel that does not count it has no such file
			used -= bytes
		}
	}
	return rules.Supply{Used: max(used, 0), Limit: limit}
}

func (c *cgroup) number(folder, name string) (int64, error) {
	content, err := fs.ReadFile(c.root, path.Join(folder, name))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64)
}

func (c *cgroup) locate() error {
	memberships, err := fs.ReadFile(c.root, "proc/self/cgroup")
	if err != nil {
		return err
	}
	mounts, err := fs.ReadFile(c.root, "proc/self/mountinfo")
	if err != nil {
		return err
	}
	own, isVersion1 := membership(string(memberships))
	c.controller = version2
	if isVersion1 {
		c.controller = version1
	}
	for line := range strings.Lines(string(mounts)) {
		// ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS
		before, after, _ := strings.Cut(line, " - ")
		mount, kind := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(kind) < 3 || isVersion1 && (kind[0] != "cgroup" || !hasMemory(kind[2])) || !isVersion1 && kind[0] != "cgroup2" {
			continue
		}
		// In a container the mount's root may be the cgroup itself. One outside its namespace starts with "/..".
		below, within := strings.CutPrefix(path.Clean(own)+"/", strings.TrimSuffix(unescape(mount[3]), "/")+"/")
		if !within || strings.HasPrefix(own, "/..") {
			continue
		}
		c.folders = []string{path.Join(".", unescape(mount[4]))}
		for name := range strings.FieldsFuncSeq(below, func(r rune) bool { return r == '/' }) {
			c.folders = append(c.folders, path.Join(c.folders[len(c.folders)-1], name))
		}
	}
	return nil
}

// membership reads lines of ID:CONTROLLERS:PATH. Where both versions are mounted, version 1 has the memory if it lists it.
func membership(lines string) (own string, isVersion1 bool) {
	for line := range strings.Lines(lines) {
		switch fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); {
		case len(fields) < 3:
		case hasMemory(fields[1]):
			return fields[2], true
		case fields[1] == "":
			own = fields[2]
		}
	}
	return own, false
}

func hasMemory(list string) bool { return slices.Contains(strings.Split(list, ","), "memory") }

// unescape undoes the kernel's escapes in a mount's paths.
var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
