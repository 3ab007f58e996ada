package stats

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// partitioned returns a stage with one key for each ten pairs.
func partitioned(partitioner string, pairs ...int64) *Stage {
	s := &Stage{Partitioner: partitioner}
	for i, n := range pairs {
		p := Partition{Number: i, Pairs: n, Groups: n / 10}
		if n > 0 {
			p.Keys = []string{fmt.Sprint("k", i)}
		}
		s.AddPartition(p)
	}
	return s
}

func hot(pairs int64, counts ...int64) *Stage {
	s := partitioned("hash", pairs)
	for i, n := range counts {
		s.AddHotKey(HotKey{Key: fmt.Sprint("k", i), Pairs: n})
	}
	return s
}

func rejecting(n, of int64) *Stage {
	s := &Stage{Rejected: []Rejection{{Phase: "map", Kind: "bad", Count: n}}}
	s.Counters.Add(TaskGroup, MapInputRecords, of)
	return s
}

// summary holds the parts of a report that this package computes.
type summary struct {
	Error    string
	Settings Settings
	Stages   []*Stage
	Findings []Finding
}

func summarize(err error, settings Settings, stages ...*Stage) *summary {
	r := &summary{Settings: settings, Stages: stages}
	if err != nil {
		r.Error = err.Error()
	}
	HideSecrets(&r.Settings, &r.Error, stages)
	for i, s := range stages {
		Trim(s)
		r.Findings = append(r.Findings, GetFindings(s, i+1, err == nil)...)
	}
	return r
}

func TestFindingsOnlyWhenTheyMatter(t *testing.T) {
	for name, c := range map[string]struct {
		stage *Stage
		err   error
		want  string
	}{
		"function, one empty":      {partitioned("function", 10, 0), nil, "The partitioner left partition 1 empty."},
		"modulo, many empty":       {partitioned("modulo", 0, 0, 10, 0, 0, 0, 0, 0), nil, "The partitioner left partitions 0, 1, 3, 4, 5 and 2 more empty."},
		"uneven, none empty":       {partitioned("ranges", 1000, 10), nil, ""},
		"no input":                 {partitioned("lookup", 0, 0), nil, ""},
		"hash of few keys":         {partitioned("hash", 390, 0), nil, ""},
		"hash that fails to split": {partitioned("hash", 400, 0), nil, "The partitioner left partition 1 empty."},
		"total order":              {partitioned("total order", 9000, 0), nil, ""},
		"cut short":                {partitioned("function", 10, 0), errors.New("stop"), ""},
		"half on one key":          {hot(1000, 500, 1), nil, ""},
		"most on one key":          {hot(1000, 501, 1), nil, `The key "k0" holds 50% of the records (501 of 1,000).`},
		"two rivals":               {hot(1000, 600, 400), nil, ""},
		"too few to matter":        {hot(50, 49, 1), nil, ""},
		"under 1% rejected":        {rejecting(9, 1000), nil, ""},
		"1% rejected":              {rejecting(10, 1000), nil, "The job rejected 10 of 1,000 records (1%)."},
		"many rejected, failed":    {rejecting(10_000, 1e9), errors.New("stop"), "The job rejected 10,000 of 1,000,000,000 records (<0.1%)."},
	} {
		got := ""
		for _, f := range summarize(c.err, Settings{}, c.stage).Findings {
			got += f.Message
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTiedKeysAreNotHot(t *testing.T) {
	s := hot(100, 9, 8, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3)
	if summarize(nil, Settings{}, s); len(s.HotKeys) != 2 {
		t.Errorf("hot keys: %v", s.HotKeys)
	}
}

func TestMergeThroughJSON(t *testing.T) {
	catchAll := 1
	part := hot(100, 60)
	part.CatchAll, part.PeakMemory = &catchAll, 7
	part.Counters.Add("group", "name", 2)
	part.Reject("map", "bad", func() Sample { return Sample{File: "f", Line: 3} })
	part.AddSpan(Span{"map", 1, time.Unix(1, 0).UTC(), time.Unix(2, 0).UTC()})
	var decoded, merged Stage
	text, err := json.Marshal(part)
	if err = errors.Join(err, json.Unmarshal(text, &decoded)); err != nil {
		t.Fatal(err)
	}
	if merged.Merge(&decoded); !reflect.DeepEqual(&merged, part) {
		t.Errorf("got %+v, want %+v", merged, part)
	}
}

func TestACommonReasonStandsOutAmongRareOnes(t *testing.T) {
	var s Stage
	reject := func(reason string) { s.Reject("map", reason, func() Sample { return Sample{} }) }
	for i := range 5000 {
		if reject("no country " + strings.Repeat("x", i%190) + string(rune('a'+i/190))); i > 100 {
			reject(fmt.Sprintf("%q is not in 1 to %d", fmt.Sprint(`a"`, i), i))
		}
	}
	s.Seal()
	counts, sum := map[string]int64{}, int64(0)
	for _, r := range s.Rejected {
		counts[r.Kind], sum = r.Count, sum+r.Count
	}
	if len(counts) > shownKinds+1 || counts[`"…" is not in N to N`] != 4899 || sum != 9899 {
		t.Errorf("%d in all: %v", sum, counts)
	}
}

func TestTimelineStaysSmallAndWhole(t *testing.T) {
	for _, workers := range []int{2, 5000} {
		start := time.Now().Add(-time.Hour)
		s, clock, straggler := &Stage{}, start, false
		for i := range 20_000 {
			length, phase := time.Millisecond, "map"
			if i == 50 {
				length = 10 * time.Second
			} else if i >= 15_000 {
				phase = "reduce"
			}
			s.AddSpan(Span{phase, i % workers, clock, clock.Add(length)})
			clock = clock.Add(length)
		}
		for _, span := range s.Tasks {
			straggler = straggler || span.length() == 10*time.Second
		}
		phases := GetPhases([]*Stage{s}, start, time.Now(), true)
		want := []Phase{{"prepare", 1, 0}, {"map", 1, 24.999}, {"shuffle", 1, 0}, {"reduce", 1, 5}}
		if len(s.Tasks) > maxSpans || !straggler || !reflect.DeepEqual(phases[:4], want) {
			t.Errorf("%d workers: %d spans, straggler %v, phases %v", workers, len(s.Tasks), straggler, phases)
		}
	}
}

func TestSecretsAreHidden(t *testing.T) {
	secret := map[string]string{
		"password": "x", "DB_PASSWD": "x", "db.pw": "x", "fs.s3a.secret.key": "x", "fs.s3a.access.key": "x",
		"apiKey": "x", "AWS_ACCESS_KEY_ID": "x", "github.token": "x", "Authorization": "x", "auth": "x",
		"fs.azure.account.key.acme.blob.core.windows.net": "x", "fs.s3a.server-side-encryption.key": "x",
		"a": "postgres://ann:x@db/y", "b": "ann:x@tcp(db)/y", "c": "host=db password=x", "d": "https://host/f?sig=x",
		"e": "Bearer x", "f": `{"api_key": "x"}`, "g": "https://host/hook/Zx81kQp0Lm3nB7vC2xS9dF4g", "h": "https://x@host/repo",
		"i": "wJalr/UtnFEMI7K7MDE/bPxRfiCYEXAM/LEKEYab",
	}
	plain := map[string]string{
		"country": "India", "author": "Ann", "since": "2024-01-31T09:30:00Z", "table": "hdfs://host:8020/data/2024/part-r-00000",
		"stream.num.map.output.key.fields": "2", "mapreduce.partition.keypartitioner.options": "-k1,1",
	}
	for name, value := range plain {
		if got := summarize(nil, Settings{Defined: plain}).Settings.Defined[name]; got != value {
			t.Errorf("%s=%s is shown as %s", name, value, got)
		}
	}
	for name, value := range summarize(nil, Settings{Defined: secret}).Settings.Defined {
		if value != Hidden || secret[name] == Hidden {
			t.Errorf("%s=%s is shown as %s", name, secret[name], value)
		}
	}

	var s Stage
	s.Reject("map", "login swordfish1 refused", func() Sample { return Sample{} })
	inputs := []string{"s3://id:sword/fish@bucket/key"}
	r := summarize(errors.New("swordfish1 at "+inputs[0]), Settings{Inputs: inputs, Defined: map[string]string{"token": "swordfish1"}}, &s)
	if text, _ := json.Marshal(r); strings.Contains(string(text), "sword") || r.Settings.Inputs[0] != "s3://[hidden]@bucket/key" || !strings.Contains(inputs[0], "sword") {
		t.Errorf("from %v: %s", inputs, text)
	}
}

func TestText(t *testing.T) {
	for _, c := range [][2]string{
		{Escape("naïve 日本 \"q\" \\ \u00a0\ufffd"), "naïve 日本 \"q\" \\ \u00a0\ufffd"},
		{Escape("\x1b\r\n\x7f\u009b\u202e\xff"), `\x1b\r\n\x7f\u009b\u202e\xff`},
		{Percent(0, 0) + Percent(1, 1e6) + Percent(5, 1000), "0%<0.1%0.5%"},
		{Percent(996, 1000) + Percent(1e6-1, 1e6) + Percent(3, 3), "99.6%>99.9%100%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	if clipped := Clip(strings.Repeat("日", 100)); !utf8.ValidString(clipped) || clipped != strings.Repeat("日", 66)+"…" {
		t.Errorf("clipped to %q", clipped)
	}
}

func TestSampleKeysAreIndependentOfMergeOrder(t *testing.T) {
	ranges := [][]string{{"z", "y"}, {"x", "w"}, {"v", "u"}}
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 2, 0}} {
		var total Stage
		for _, rangeIndex := range order {
			var p Partition
			for _, key := range ranges[rangeIndex] {
				p.AddSampleKey(key, rangeIndex)
			}
			total.Merge(&Stage{Partitions: []Partition{p}})
		}
		if actual := strings.Join(total.Partitions[0].Keys, ""); actual != "zyxwv" {
			t.Errorf("order %v: expected keys zyxwv, got %s", order, actual)
		}
	}
}

func TestManyPartitionsKeepOneSampleKeyEach(t *testing.T) {
	var s Stage
	for number := range manyPartitions + 2 {
		s.AddPartition(Partition{Number: number, Keys: []string{"b", "a"}})
	}
	for _, p := range s.Partitions {
		if len(p.Keys) != 1 || p.Keys[0] != "b" {
			t.Fatalf("partition %d: expected the key b, got %q", p.Number, p.Keys)
		}
	}
}
