package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"

	"goplay/internal/diag"
	"goplay/internal/value"
)

type variables struct{ *value.Map }

func (v variables) Var(name string) (any, bool) { return v.Get(name) }

func (v variables) Names() (names []string) {
	for key := range v.All() {
		names = append(names, value.Str(key))
	}
	return names
}

// world is a Runtime that records what templates ask of it.
type world struct {
	files              map[string]string
	warnings           []diag.Warning
	lookups, positions []string
}

func (w *world) Lookup(_ *Evaluator, name string, terms []any, _ *value.Map) ([]any, error) {
	if w.lookups = append(w.lookups, name); name == "broken" {
		return nil, errors.New("it broke")
	}
	return terms, nil
}

func (w *world) Load(name string) (source, path string, err error) {
	if text, ok := w.files[name]; ok {
		return text, name, nil
	}
	return "", "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

func (w *world) UsedPosition(variable, item string, _ diag.Pos) {
	w.positions = append(w.positions, variable+":"+item)
}

func written(text string) any { return value.Written(text, diag.Pos{File: "site.yml", Line: 1}) }

func definedAt(line int, text string) any {
	return value.Written(text, diag.Pos{File: "vars.yml", Line: line})
}

func testScope() Scope {
	other := variables{value.NewMap("name", "server1", "greeting", written("hi {{ name }}"), "late", written("{{ item }}"))}
	return variables{value.NewMap(
		"n", 3, "name", "agent2", "nums", []any{1, 2}, "play_hosts", []any{"a", "b"},
		"db", value.NewMap("port", 5432, "tags", []any{"x"}, "bad", written("{{ nope }}")),
		"hostvars", variables{value.NewMap("a", Foreign{other})},
		"password", value.Mark("hunter2", value.Secret), "login", written("root:{{ password }}"),
		"result", value.Mark(value.NewMap("rc", 0, "stdout", "1 == 1"), value.Untrusted), "rule", "n > 2",
		"url", definedAt(1, "http://{{ address }}"), "address", definedAt(2, "{{ namme }}"),
		"ping", definedAt(3, "{{ pong }}"), "pong", definedAt(4, "{{ ping }}"), "nest", []any{written("{{ nest }}")},
		"built", written("[{{ n }}, 4]"), "spelled", written("{% if n > 5 %}True{% else %}False{% endif %}"),
		"nothing", written("{% if false %}x{% endif %}"), "sum", written("{{ 1 + 1 }}"),
		"fact", value.Mark("no", value.Loose), "word", "no",
	)}
}

func setUp() (*Evaluator, *world) {
	w := &world{files: map[string]string{
		"self.j2": "{% include 'self.j2' %}", "heir.j2": "{% extends 'heir.j2' %}", "part.j2": "one\n  {{ db.prot }}",
	}}
	engine := New(Options{
		Warn:       func(warning diag.Warning) { w.warnings = append(w.warnings, warning) },
		Extensions: []string{"jinja2.ext.do", "jinja2.ext.loopcontrols"},
		Watched:    []string{"play_hosts"},
		Filters:    map[string]Func{"refuse": func(*Call) (any, error) { return nil, errors.New("no") }},
		Plugin: func(kind UseKind, name string) (Func, error) {
			if kind != UseFilter || name != "my.own.twice" {
				return nil, nil
			}
			return func(c *Call) (any, error) { return []any{c.Input, c.Input}, nil }, nil
		},
	})
	return engine.Evaluator(testScope(), w), w
}

func TestResolve(t *testing.T) {
	const legacy = true
	for _, c := range []struct {
		template, want string
		warns          bool
	}{
		{"{{ hostvars.a.greeting }} from {{ name }}", "'hi server1 from agent2'", false},
		{"{{ n | my.own.twice }}", "[3, 3]", false},
		{"{% for i in range(9) %}{% if i is odd %}{% continue %}{% elif i > 4 %}{% break %}{% endif %}{{ i }}{% endfor %}", "'024'", false},
		{"{% do nums.append(3) %}{{ nums }}", "[1, 2, 3]", false},
		{"{{ lookup('first_found', [nope, 'a'], {'files': [nope, 'b']}) }}", "[['a'], {'files': ['b']}]", false},
		{"{{ query('broken', errors='ignore') }}", "[]", false},
		{"{{ lookup('pipe', 'echo {{.Id}}') }}", "'echo {{.Id}}'", false},
		{"{{ lookup('pipe', 'a' ~ '{{ n }}') }}", "'a{{ n }}'", false},
		{"{{ built }}", "'[3, 4]'", false},
		{"{{ built | length }}", "6", false},
		{"{{ lookup('file', '{{ n }}.txt') }}", "'3.txt'", legacy},
		{"{{ built + [5] }}", "[3, 4, 5]", legacy},
		{"{{ nothing | length }}", "0", legacy},
		{"{{ sum + '.x' }}", "'2.x'", legacy},
		{"{{ nope is string }}", "False", legacy},
		{"{{ [db] | map(attribute='x') | list | length }}", "1", legacy},
		{"{{ range(2) }}", "[0, 1]", legacy},
		{"{{ 'x' if false }}", "''", legacy},
		{"{{ hostvars.a }}", "{'name': 'server1', 'greeting': 'hi server1', 'late': '{{ item }}'}", legacy},
	} {
		ev, w := setUp()
		got, err := ev.Resolve(written(c.template))
		if err != nil || value.Repr(got) != c.want {
			t.Errorf("%s gave %s, %v; want %s", c.template, value.Repr(got), err, c.want)
		}
		if warned := len(w.warnings) == 1 && w.warnings[0].Name == "legacy"; warned != c.warns || len(w.warnings) > 1 {
			t.Errorf("%s warned %v", c.template, w.warnings)
		}
	}
}

func TestConditions(t *testing.T) {
	for condition, want := range map[string]string{
		"n > 2": "true", "{{ n > 5 }}": "false", "{{ rule }}": "true", "result.stdout == '1 == 1'": "true",
		"'{{ result.stdout }}' == 'x'": "false legacy", "{{ result.rc }} == 0": "true legacy", "{{ n }} > 5": "false legacy",
		"nums": "true legacy", " ": "true legacy", "spelled": "false legacy", "word": "true legacy",
		"fact": "false legacy", "fact or n == 4": "false legacy",
		"{{ result.stdout }}": "refused", "{{ result.stdout }} and true": "refused", "{{ lookup('x', 'true') }}": "refused",
		"{% if n %}{{ result.stdout }}{% endif %}": "refused",
	} {
		ev, w := setUp()
		answer, err := ev.Condition(written(condition), diag.Pos{})
		got := fmt.Sprint(answer)
		switch {
		case errors.Is(err, errUntrusted):
			got = "refused"
		case err != nil:
			got = err.Error()
		case len(w.warnings) > 0:
			got += " " + w.warnings[0].Name
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", condition, got, want)
		}
	}
	ev, _ := setUp()
	if _, err := ev.Condition(value.Mark("true", value.Untrusted), diag.Pos{}); !errors.Is(err, errUntrusted) {
		t.Errorf("an untrusted condition gave %v", err)
	}
}

func describe(err error) string {
	e := diag.At(diag.Pos{}, err)
	text := e.Error()
	if e.Hint != "" {
		text += " | " + e.Hint
	}
	for _, note := range e.Notes {
		text += " | " + note.Pos.String() + ": " + note.Text
	}
	return text
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		template string
		kind     diag.Kind
		want     string
	}{
		{"a\r\né {{ db.prot }}", diag.Undefined, `t.j2:2:9: object of type 'dict' has no attribute 'prot' | did you mean "port"?`},
		{"#jinja2:trim_blocks:False\n{{ nums[5] }}", diag.Undefined, `t.j2:2:9: object of type 'list' has no attribute 5 | nums is a list of length 2`},
		{"{{ url }}", diag.Undefined, `vars.yml:2: 'namme' is undefined | did you mean "name"? | vars.yml:1: 'address' is used here | t.j2:1:4: 'url' is used here`},
		{"\n{% include 'part.j2' %}", diag.Undefined, `part.j2:2:9: object of type 'dict' has no attribute 'prot' | did you mean "port"? | t.j2:2:12: part.j2 is used here`},
		{"{{ ping | default(1) }}", diag.General, `vars.yml:4: Recursive loop detected in template: ping -> pong -> ping | vars.yml:3: 'pong' is used here | t.j2:1:4: 'ping' is used here`},
		{"{{ db[password] }}", diag.Undefined, `t.j2:1:7: object of type 'dict' has no attribute (secret) | db has no such key`},
		{"{{ n | uper }}", diag.Unsupported, `t.j2:1:8: No filter named 'uper'. | did you mean "upper"?`},
		{"{{ n | refuse }}", diag.General, `t.j2:1:8: The filter plugin 'refuse' failed: no`},
		{"{{ name + n }}", diag.General, `t.j2:1:9: can only concatenate str (not "int") to str | use | int to calculate with text, or ~ to join it with a number`},
		{"x{{ db.items }}", diag.General, `t.j2:1:5: 'items' is a method or function, not a value | call it: items(), or write ['items'] for the key of that name`},
		{"{{ nums | sort(revers=true) }}", diag.General, `t.j2:1:11: sort() got an unexpected keyword argument 'revers' | did you mean "reverse"?`},
		{"{{ lookup('broken') }}", diag.General, `t.j2:1:4: it broke`},
		{"{% if n %}\n{% endfor %}", diag.General, `t.j2:2:4: Syntax error in template: Encountered unknown tag 'endfor'. Jinja was looking for the following tags: 'elif' or 'else' or 'endif'.`},
		{"{{ n n }}", diag.General, `t.j2:1:6: Syntax error in template: expected token 'end of print statement', got 'n'`},
	} {
		ev, _ := setUp()
		_, err := ev.File(c.template, "t.j2", Syntax{})
		if err == nil {
			t.Errorf("%q did not fail", c.template)
		} else if got := describe(err); got != c.want || diag.KindOf(err) != c.kind {
			t.Errorf("%q gave kind %d:\n%s\nwant kind %d:\n%s", c.template, diag.KindOf(err), got, c.kind, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	for template, want := range map[string]string{
		"{{ range(10**12) | list }}": "items", "{{ [0] * 10**12 }}": "items", "{{ 'a' * 10**12 }}": "longer",
		"{{ '%9999999999d' % 1 }}": "longer", "{{ 'a'.center(10**12) }}": "longer", "{{ 2 ** (10**10) }}": "bits",
		"{{ " + strings.Repeat("(", 5000) + strings.Repeat(")", 5000) + " }}":               "nested",
		"{{ 1" + strings.Repeat("+1", 5000) + " }}":                                         "nested",
		strings.Repeat("{% if n %}", 5000):                                                  "nested",
		"{% macro m() %}{{ m() }}{{ m() }}{% endmacro %}{{ m() }}":                          "nested",
		"{% include 'self.j2' %}":                                                           "nested",
		"{% include 'heir.j2' %}":                                                           "nested",
		"{{ nest }}":                                                                        "holds itself",
		"{% do nums.append(nums) %}{{ nums }}":                                              "holds itself",
		"{% set ns = namespace() %}{% set ns.me = ns %}x{{ ns }}":                           "unsupported",
		"{{ ['a' * 10**6] * 10**4 }}":                                                       "larger",
		"{% set r = range(4000) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}": "iterations",
	} {
		ev, _ := setUp()
		if _, err := ev.Resolve(written(template)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %v, want %q", template, err, want)
		}
	}
}

func TestMarks(t *testing.T) {
	for template, want := range map[string]value.Marks{
		"{{ name }}{{ fact }}": 0, "{{ password if false else 1 }}": 0, "{{ login | length }}": value.Secret,
		"{{ result.rc }}": value.Untrusted, "{{ lookup('x', password) }}": value.Secret | value.Untrusted,
	} {
		ev, _ := setUp()
		if _, err := ev.Resolve(written(template)); err != nil || ev.Marks() != want {
			t.Errorf("%s: marks %d, %v; want %d", template, ev.Marks(), err, want)
		}
	}
}

func TestSharedValuesNeverChange(t *testing.T) {
	engine, scope := New(Options{}), testScope()
	template := written("{{ nums.append(3) }}{{ db.tags.clear() }}{{ db.update(bad=0) }}{{ [nums, db] }}")
	var hosts sync.WaitGroup
	for range 8 {
		hosts.Go(func() {
			got, err := engine.Evaluator(scope, nil).Resolve(template)
			if want := "[[1, 2, 3], {'port': 5432, 'tags': [], 'bad': 0}]"; err != nil || value.Repr(got) != want {
				t.Errorf("got %s, %v", value.Repr(got), err)
			}
		})
	}
	hosts.Wait()
	if got, _ := engine.Evaluator(scope, nil).Resolve(written("{{ nums + db.tags }}")); value.Repr(got) != "[1, 2, 'x']" {
		t.Errorf("afterwards the variables are %s", value.Repr(got))
	}
}

func TestPlainValuesAreNotCopied(t *testing.T) {
	hosts := []any{"a", "b"}
	ev := New(Options{}).Evaluator(variables{value.NewMap("groups", value.NewMap("all", hosts))}, nil)
	if got, err := ev.Resolve(written("{{ groups.all | list }}")); err != nil || &got.([]any)[0] != &hosts[0] {
		t.Errorf("got a copy: %v, %v", got, err)
	}
}

func TestExplain(t *testing.T) {
	for condition, want := range map[string]string{
		`n > 1 and name == hostvars[play_hosts[0]]['name']`: `name ("agent2") == hostvars[...]["name"] ("server1")`,
		"db.nope is defined or\n  nums | length > n":        `db.nope (undefined) is defined or nums (of length 2) | length > n (3)`,
		`login.startswith(name)`:                            `login (secret).startswith(name ("agent2"))`,
		`lookup('pipe', name) == 'x' and n > 5`:             `n (3) > 5`,
		`lookup('pipe', name) == 'x' and n > 1`:             `lookup('pipe', name ("agent2")) == 'x'`,
		`q('a') and not q('b')`:                             `the whole of (q('a') and not q('b')) is false`,
		`(n > 5 or n < 1) and true`:                         `n (3) > 5 or n (3) < 1`,
		`{{ n }} > 5`:                                       `{{ n (3) }} > 5`,
	} {
		ev, w := setUp()
		if got := ev.Explain(written(condition)); got != want || w.lookups != nil || ev.Marks() != 0 {
			t.Errorf("got %s (lookups %v, marks %d)\nwant %s", got, w.lookups, ev.Marks(), want)
		}
	}
}

func TestUses(t *testing.T) {
	uses, err := New(Options{}).FileUses("{{ a | f | map('g') }}{{ q('env') if a is t }}\n"+
		"{% if a %}{% include 'x.j2' %}{% endif %}{% import 'y.j2' as y %}", "t.j2", Syntax{})
	var got []string
	for _, use := range uses {
		got = append(got, fmt.Sprint(use.Pos, " ", use.Kind, " ", use.Name, " ", use.Conditional))
	}
	want := []string{
		"t.j2:1:8 filter f false", "t.j2:1:12 filter map false", "t.j2:1:16 filter g false", "t.j2:1:28 lookup env true",
		"t.j2:1:43 test t false", "t.j2:2:22 template x.j2 true", "t.j2:2:52 template y.j2 false",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPositionsAreReported(t *testing.T) {
	ev, w := setUp()
	_, err := ev.Resolve(written("{{ play_hosts.index('b') }}{{ play_hosts[0] }}{{ nums[0] }}{{ play_hosts | length }}" +
		"{% for h in play_hosts %}{{ h }}{% endfor %}{% for h in play_hosts if h == 'b' %}{{ loop.index }}{% endfor %}"))
	if want := []string{"play_hosts:b", "play_hosts:a", "play_hosts:b"}; err != nil || !slices.Equal(w.positions, want) {
		t.Errorf("got %v, %v", w.positions, err)
	}
}

func FuzzTemplate(f *testing.F) {
	for _, template := range fixedTemplates {
		f.Add(template)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ev, _ := setUp()
		_, _ = ev.Resolve(written(text))
		_, _ = ev.Condition(written(text), diag.Pos{})
		_, _ = LegacyLiteral(text)
		if _, err := ev.File(text, "t.j2", Syntax{LstripBlocks: true}); err != nil && diag.At(diag.Pos{}, err).Pos.IsZero() {
			t.Errorf("an error has no place: %v", err)
		}
		ev.Explain(written(text))
		ev.ExplainTrue(written(text))
	})
}

func BenchmarkHostvarsLoop(b *testing.B) {
	hostvars := value.NewMap()
	for i := range 1000 {
		hostvars.Set(fmt.Sprint("web", i), Foreign{variables{value.NewMap("port", i)}})
	}
	engine := New(Options{})
	scope := variables{value.NewMap("hostvars", variables{hostvars}, "groups", value.NewMap("all", hostvars.Keys()))}
	template := written("{% for h in groups.all %}{{ h }}:{{ hostvars[h].port }},{% endfor %}")
	for b.Loop() {
		if _, err := engine.Evaluator(scope, nil).Resolve(template); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkCondition(b *testing.B) {
	engine, scope := New(Options{}), testScope()
	for b.Loop() {
		if _, err := engine.Evaluator(scope, nil).Condition("n > 1 and db.x is not defined and name | length in [6]", diag.Pos{}); err != nil {
			b.Fatal(err)
		}
	}
}
