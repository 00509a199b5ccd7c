package postgresql

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

// separators is a random word, from which come the marks in psql's output. No value can imitate them.
type separators string

func (s separators) field() string  { return string(s) + "f" }
func (s separators) record() string { return string(s) + "r" }
func (s separators) null() string   { return string(s) + "n" }
func (s separators) part() string   { return string(s) + "p" }

// table splits what psql prints for a result. The first row has the columns' names, and rest is what follows the footer.
func (s separators) table(text string) (rows [][]string, rest string) {
	records := strings.Split(text, s.record())
	if rest = records[len(records)-1]; len(records) > 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	for _, record := range records[:len(records)-1] {
		rows = append(rows, strings.Split(record, s.field()))
	}
	return rows, rest
}

// answer is the result of the last statement of a text.
type answer struct {
	status       string
	rows         []any
	milliseconds float64
}

var timing = lazy.Regexp(`(?m)^Time: ([\d.]+) ms.*\n`)

func (s separators) readAnswer(printed, description, verb string) (a answer) {
	rows, rest := s.table(printed)
	if match := timing().FindStringSubmatch(rest); match != nil {
		a.milliseconds, _ = value.ParseFloat(match[1])
	}
	a.status, _, _ = strings.Cut(timing().ReplaceAllString(rest, ""), "\n")
	types, _ := s.table(description)
	for _, fields := range rows[min(1, len(rows)):] {
		row := value.NewMap()
		for i, field := range fields[:min(len(fields), len(rows[0]))] {
			switch {
			case field == s.null():
				row.Set(rows[0][i], nil)
			case i+1 < len(types):
				row.Set(rows[0][i], typed(field, types[i+1][len(types[i+1])-1]))
			default:
				row.Set(rows[0][i], field)
			}
		}
		a.rows = append(a.rows, row)
	}
	// psql prints no status after rows, unless the statement wrote them.
	switch {
	case a.status != "":
	case verb == "SHOW" || verb == "EXPLAIN" || verb == "CALL":
		a.status = verb
	case verb == "FETCH":
		a.status = "FETCH " + strconv.Itoa(len(a.rows))
	default:
		a.status = "SELECT " + strconv.Itoa(len(a.rows))
	}
	return a
}

// result is an empty dict if there are no rows, as in Ansible.
func (a answer) result() any {
	if a.rows == nil {
		return value.NewMap()
	}
	return a.rows
}

func (a answer) count() int {
	if count, err := strconv.Atoi(a.status[strings.LastIndexByte(a.status, ' ')+1:]); err == nil {
		return count
	}
	return len(a.rows)
}

// changes judges by the status alone, as Ansible does.
func (a answer) changes() bool {
	verb, _, _ := strings.Cut(a.status, " ")
	return verb != "SELECT" && verb != "SHOW" && (a.count() > 0 || !slices.Contains([]string{"INSERT", "UPDATE", "DELETE"}, verb))
}

var (
	typeModifier = lazy.Regexp(`\(.*\)`)
	timestamp    = lazy.Regexp(`^(?:(\d{4}-\d\d-\d\d) )?(\d\d:\d\d:\d\d)(\.\d+)?([+-]\d\d)?(:[\d:]+)?$`)
	interval     = lazy.Regexp(`^(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mons? ?)?(?:([+-]?\d+) days? ?)?(?:([+-]?\d+):(\d\d):([\d.]+))?$`)
	arrayToken   = lazy.Regexp(`(?s)"(?:[^"\\]|\\.)*"|[{}]|[^{},]+`)
	escaped      = lazy.Regexp(`(?s)\\(.)`)
	// listed has the types whose arrays psycopg returns as lists.
	listed = lazy.Regexp(`^(boolean|smallint|integer|bigint|oid|real|double precision|numeric|jsonb?|text|name|"char"|character.*|date|time.*|interval|inet|cidr|macaddr)\[\]$`)
)

// typed turns a value's text into what Ansible returns for its type. Any other type stays text.
func typed(text, kind string) any {
	switch kind = typeModifier().ReplaceAllString(kind, ""); {
	case listed().MatchString(kind):
		return typedArray(text, strings.TrimSuffix(kind, "[]"))
	case kind == "boolean":
		return text == "t"
	case slices.Contains([]string{"smallint", "integer", "bigint", "oid", "json", "jsonb"}, kind):
		if v, err := value.ParseJSON(text); err == nil {
			return v
		}
	case kind == "real" || kind == "double precision" || kind == "numeric":
		if f, ok := value.ParseFloat(text); ok {
			return f
		}
	case strings.HasPrefix(kind, "time"):
		if p := timestamp().FindStringSubmatch(text); p != nil {
			return when(p[1] != "", p[1]+"T") + p[2] + when(p[3] != "", (p[3] + "0000000")[:7]) + p[4] + p[5] + when(p[4] != "" && p[5] == "", ":00")
		}
	case strings.HasPrefix(kind, "interval"):
		return intervalText(text)
	}
	return text
}

// intervalText words an interval as Python does, with years of 365 days and months of 30.
func intervalText(text string) string {
	p := interval().FindStringSubmatch(text)
	if p == nil {
		return text
	}
	number := func(i int) int { n, _ := strconv.Atoi(p[i]); return n } // a part that is left out is 0
	clock, _ := time.ParseDuration(p[4] + "h" + p[5] + "m" + p[6] + "s")
	const day = 24 * time.Hour
	days := number(1)*365 + number(2)*30 + number(3) + int(clock/day)
	if clock %= day; clock < 0 {
		days, clock = days-1, clock+day
	}
	layout := "15:04:05" + when(clock%time.Second != 0, ".000000")
	return when(days != 0, strconv.Itoa(days)+" day"+when(days != 1 && days != -1, "s")+", ") + strings.TrimPrefix(time.Time{}.Add(clock).Format(layout), "0")
}

func typedArray(text, kind string) any {
	open := [][]any{{}}
	// Bounds may come first, as in [0:1]={1,2}.
	for _, token := range arrayToken().FindAllString(text[max(0, strings.IndexByte(text, '{')):], -1) {
		var item any
		switch {
		case token == "{":
			open = append(open, []any{})
			continue
		case token == "}" && len(open) > 1:
			item, open = open[len(open)-1], open[:len(open)-1]
		case len(token) > 1 && token[0] == '"':
			item = typed(escaped().ReplaceAllString(token[1:len(token)-1], "$1"), kind)
		case token != "NULL":
			item = typed(token, kind)
		}
		open[len(open)-1] = append(open[len(open)-1], item)
	}
	if len(open) != 1 || len(open[0]) != 1 {
		return text
	}
	return open[0][0]
}
