//go:build integration && unix

package cli_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var pictures = flag.String("pictures", "", "save pictures of the pages and the terminal in this `directory`")

// workspace returns a directory that holds the given files.
func workspace(t *testing.T, files map[string]string) string {
	if err := install(); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// clicks is input for clickstream in which no country is spelt as it expects.
func clicks() string {
	countries := []string{"IN", "IN", "IN", "IN", "US", "US", "US", "india ", "india ", "DE"}
	random := rand.New(rand.NewPCG(1, 1))
	var b strings.Builder
	for i := range 200_000 {
		if fmt.Fprintf(&b, "10.0.%d.%d\texample.org\t/item/%d", i%199, i%251, i%997); random.IntN(50) > 0 {
			fmt.Fprintf(&b, "\tFirefox\t%s", countries[random.IntN(len(countries))])
		}
		b.WriteString("\n")
	}
	return b.String()
}

const attack = `</td></pre>"><script>alert(1)</script><img src=x onerror=alert(1)>`

func TestPage(t *testing.T) {
	var words strings.Builder
	for zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 20, 8000); words.Len() < 2<<20; {
		fmt.Fprintf(&words, "w%x\n", zipf.Uint64()*2654435761)
	}
	escaped, long := strings.ReplaceAll(attack, `"`, `\"`)+`\x1b[2J\u202e`, strings.Repeat("W", 300)
	dir := workspace(t, map[string]string{
		"clicks.tsv": clicks(), "words.txt": words.String(), "failing": "key a\nreject no date\npanic " + escaped,
		"hostile": lines(100, "key "+escaped) + lines(9, "reject "+escaped+long) + lines(3, "key "+long) + lines(1, "count "+escaped+long),
	})
	b := newBrowser(t)
	for _, c := range []struct {
		name    string
		command []string
		// want maps a selector to text that its first match shows, and count to its matches.
		want  map[string]string
		count map[string]int
	}{
		{"3-partitions", []string{"clickstream", "clicks.tsv"}, map[string]string{
			".finding": "rejected 4,072 of 200,000 records", ".finding ~ .finding": `"IN", "US", "india " and "DE" went to 2`,
			".tiles": "200,000", ".hot .text": `"IN"`, ".legend": "reduce",
			".rejected": "clicks.tsv:", ".counters": "Map input records", ".settings": "clicks.tsv",
		}, map[string]int{".partitions td.bar": 3, ".partitions td.bar b": 1, ".finding": 2, ".chart": 0}},
		{"2000-partitions", []string{"wordcount", "--partitions=2000", "--workers=4", "words.txt"}, map[string]string{
			".partitions": "2,000 partitions", ".counters": "saved",
		}, map[string]int{".chart i": 250, ".partitions details td.bar": 2000, ".finding": 0}},
		{"hostile", []string{"chain", "-D", "<script>=" + attack + long, "-D", "token=swordfish", "hostile"}, map[string]string{
			".finding": "<script>alert(1)</script>", ".hot .text": `onerror=alert(1)>\x1b[2J\u202e"`, ".rejected p": attack,
			".rejected pre": "<script>", ".counters": attack, ".settings": attack,
		}, map[string]int{".counters": 2}},
		{"failed", []string{"probe", "failing"}, map[string]string{".outcome": "Failed after", ".error": "failing:3: panic: " + attack}, nil},
	} {
		page := filepath.Join(dir, c.name+".html")
		cmd := exec.Command(c.command[0], append(c.command[1:], c.name+".out", "--report", page)...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); (err != nil) != (c.name == "failed") {
			t.Fatalf("%s: %v: %s", c.name, err, out)
		}
		b.open(page)
		expect := func(what, expression, want string) {
			if got := b.eval(expression); !strings.Contains(got, want) {
				t.Errorf("%s: %s: got %q, want %q", c.name, what, got, want)
			}
		}
		for selector, text := range c.want {
			expect(selector, fmt.Sprintf("document.querySelector(%q).innerText", selector), text)
		}
		for selector, n := range c.count {
			expect(selector, fmt.Sprintf("`(${document.querySelectorAll(%q).length})`", selector), fmt.Sprintf("(%d)", n))
		}
		expect("only text", "document.querySelector('script, img, link, a, iframe')", "null")
		expect("no secret", "document.documentElement.outerHTML.includes('swordfish')", "false")
		expect("the timeline", "document.querySelector('.tasks .map').offsetWidth > 0", "true")
		for scheme, background := range map[string]string{"light": "rgb(245, 246, 248)", "dark": "rgb(18, 21, 27)"} {
			for _, width := range []int{360, 1000} {
				b.emulate(width, scheme)
				expect(scheme, "getComputedStyle(document.body).backgroundColor", background)
				expect(fmt.Sprint("overflow at ", width), "[document.documentElement, ...document.querySelectorAll('section')].some(e => e.scrollWidth > e.clientWidth)", "false")
				if *pictures != "" {
					b.photograph(filepath.Join(*pictures, fmt.Sprintf("%s-%s-%d.png", c.name, scheme, width)))
				}
			}
		}
		if requests, complaints := b.told("Network.requestWillBeSent"), b.told("Log.entryAdded"); len(requests) != 1 || len(complaints) > 0 {
			t.Errorf("%s: requests %v, complaints %v", c.name, requests, complaints)
		}
	}
}
