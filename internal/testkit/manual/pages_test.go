package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	root   = "../../.."
	readme = root + "/README.md"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// pages returns the paths of the README and of every page in docs.
func pages(t *testing.T) []string {
	paths := []string{readme}
	err := filepath.WalkDir(root+"/docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	})
	require.NoError(t, err)
	return paths
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// inProse returns what the pattern's first group matches on a page, outside its code blocks.
func inProse(t *testing.T, page string, pattern *regexp.Regexp) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(codeBlock.ReplaceAllString(read(t, page), ""), -1) {
		found = append(found, match[1])
	}
	return found
}

// anchors returns the anchors that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (slugs []string) {
	for _, title := range inProse(t, page, heading) {
		slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title), ""), " ", "-"))
	}
	return slugs
}

func assertExists(t *testing.T, path, anchor, from string) {
	_, err := os.Stat(path)
	if assert.NoError(t, err, "%s has a broken link", from) && anchor != "" {
		assert.Contains(t, anchors(t, path), anchor, "%s links to a missing heading of %s", from, path)
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range append(pages(t), root+"/CHANGELOG.md", root+"/CONTRIBUTING.md") {
		for _, target := range inProse(t, page, link) {
			path, anchor, _ := strings.Cut(target, "#")
			switch {
			case strings.Contains(path, "://"): // tests call only loopback
			case path == "":
				assertExists(t, page, anchor, page)
			default:
				assertExists(t, filepath.Join(filepath.Dir(page), path), anchor, page)
			}
		}
	}
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	mention := regexp.MustCompile(`\b(docs/[\w/-]+\.md)(?:#([\w-]+))?`)
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		switch filepath.Ext(path) {
		case ".go", ".yml", ".yaml", ".service":
			for _, match := range mention.FindAllStringSubmatch(read(t, path), -1) {
				assertExists(t, filepath.Join(root, match[1]), match[2], path)
			}
		}
		return err
	})
	require.NoError(t, err)
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	listed := inProse(t, readme, link)
	for _, page := range pages(t)[1:] {
		assert.Contains(t, listed, strings.TrimPrefix(filepath.ToSlash(page), root+"/"))
	}
}

func TestTheManualStaysShort(t *testing.T) {
	words := 0
	for _, page := range pages(t) {
		words += len(strings.Fields(read(t, page)))
	}
	assert.LessOrEqual(t, words, 30_000, "leave facts out, and put those for maintainers beside the code")
}

func TestTheSectionOnFindingsStaysShort(t *testing.T) {
	_, section, found := strings.Cut(read(t, root+"/docs/rules.md"), "### Findings\n")
	require.True(t, found)
	section, _, _ = strings.Cut(section, "\n#")
	assert.LessOrEqual(t, len(strings.Fields(section)), 600)
}
