package process

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/rules"
)

func TestTheMemoryOfACgroup(t *testing.T) {
	const (
		own, mounts = "proc/self/cgroup", "proc/self/mountinfo"
		unified     = "22 1 0:5 / /proc rw - proc proc rw\n30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
		top         = "sys/fs/cgroup/"
	)
	for name, c := range map[string]struct {
		files map[string]string
		want  rules.Supply
	}{
		"version 2 in a container, less its page cache but not its tmpfs": {map[string]string{
			own: "0::/\n", mounts: unified, top + "memory.max": "1000\n", top + "memory.current": "990\n",
			top + "memory.stat": "anon 300\nfile 650\nshmem 50\ninactive_file 400\nactive_file 200\nslab_reclaimable 30\n",
		}, rules.Supply{Used: 360, Limit: 1000}},
		"a limit on a parent that is tighter": {map[string]string{
			own: "0::/pod/app\n", mounts: unified,
			top + "pod/memory.max": "2000\n", top + "pod/memory.current": "1900\n", top + "pod/memory.stat": "",
			top + "pod/app/memory.max": "1000\n", top + "pod/app/memory.current": "500\n", top + "pod/app/memory.stat": "",
		}, rules.Supply{Used: 1900, Limit: 2000}},
		"version 1 beside version 2, mounted at the cgroup itself": {map[string]string{
			own: "5:cpu,cpuacct:/other\n4:memory:/docker/a\\x2db\n0::/\n",
			mounts: "36 27 0:39 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n37 27 0:33 /other /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n" +
				"40 27 0:36 /docker/a\\134x2db /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n",
			top + "memory/memory.limit_in_bytes": "1000\n", top + "memory/memory.usage_in_bytes": "990\n",
			top + "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 40\ntotal_active_file 10\n",
		}, rules.Supply{Used: 940, Limit: 1000}},
		"version 2 with only a limit at which it is throttled": {map[string]string{
			own: "0::/\n", mounts: unified, top + "memory.max": "max\n", top + "memory.high": "800\n", top + "memory.current": "820\n", top + "memory.stat": "",
		}, rules.Supply{Used: 820, Limit: 800}},
		"that limit below the other": {map[string]string{
			own: "0::/\n", mounts: unified, top + "memory.max": "1000\n", top + "memory.high": "800\n", top + "memory.current": "750\n", top + "memory.stat": "",
		}, rules.Supply{Used: 750, Limit: 800}},
		"that limit above the other": {map[string]string{
			own: "0::/\n", mounts: unified, top + "memory.max": "1000\n", top + "memory.high": "2000\n", top + "memory.current": "750\n", top + "memory.stat": "",
		}, rules.Supply{Used: 750, Limit: 1000}},
		"version 1, filled by the kernel's cache of file names": {map[string]string{
			own: "4:memory:/\n", mounts: "40 27 0:36 / /sys/fs/cgroup rw - cgroup cgroup rw,memory\n",
			top + "memory.limit_in_bytes": "1000\n", top + "memory.usage_in_bytes": "990\n", top + "memory.kmem.usage_in_bytes": "700\n", top + "memory.stat": "",
		}, rules.Supply{Used: 290, Limit: 1000}},
		"no limit in version 2": {files: map[string]string{
			own: "0::/\n", mounts: unified, top + "memory.max": "max\n", top + "memory.current": "990\n", top + "memory.stat": "",
		}},
		"no limit in version 1": {files: map[string]string{
			own: "4:memory:/\n", mounts: "40 27 0:36 / /sys/fs/cgroup rw - cgroup cgroup rw,memory\n",
			top + "memory.limit_in_bytes": "9223372036854771712\n", top + "memory.usage_in_bytes": "990\n", top + "memory.stat": "",
		}},
		"a mount of another cgroup": {files: map[string]string{
			own: "0::/../other\n", mounts: unified, top + "memory.max": "1000\n", top + "memory.current": "990\n", top + "memory.stat": "",
		}},
		"no word of the page cache": {files: map[string]string{own: "0::/\n", mounts: unified, top + "memory.max": "1000\n", top + "memory.current": "990\n"}},
		"no cgroups":                {},
	} {
		root := fstest.MapFS{}
		for name, content := range c.files {
			root[name] = &fstest.MapFile{Data: []byte(content)}
		}
		assert.Equal(t, c.want, (&cgroup{root: root}).memory(), name)
	}
}

func FuzzCgroup(f *testing.F) {
	f.Add("0::/pod\n", "30 22 0:26 / /cg rw - cgroup2 cgroup2 rw\n", "1000\n", "990\n", "inactive_file 400\n")
	f.Add("4:memory:/a\\x2db\n", "40 27 0:36 /a\\134x2db /cg rw - cgroup cgroup rw,memory\n", "max", "-1", "total_active_file 10")
	f.Fuzz(func(t *testing.T, own, mounts, limit, usage, stat string) {
		files := fstest.MapFS{"proc/self/cgroup": {Data: []byte(own)}, "proc/self/mountinfo": {Data: []byte(mounts)}, "cg/memory.stat": {Data: []byte(stat)}}
		for _, version := range []controller{version1, version2} {
			files["cg/"+version.limits[0]], files["cg/"+version.usage] = &fstest.MapFile{Data: []byte(limit)}, &fstest.MapFile{Data: []byte(usage)}
		}
		supply := (&cgroup{root: files}).memory()
		assert.True(t, supply == rules.Supply{} || supply.Used >= 0 && supply.Limit > 0 && supply.Limit < unlimited, "%+v", supply)
	})
}
