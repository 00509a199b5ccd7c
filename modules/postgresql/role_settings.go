package postgresql

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules/internal/dbserver"
)

// setting is one of a role's own settings. Only a list such as search_path has several values.
type setting struct {
	name   string
	values []string
}

const valuePattern = `(?:'(?:[^']|'')*'|"(?:[^"]|"")*"|[\w.+-]+)`

var (
	oneValue  = lazy.Regexp(valuePattern)
	valueList = lazy.Regexp(`^\s*` + valuePattern + `(\s*,\s*` + valuePattern + `)*\s*$`)
)

// valuesOf reads a list of SQL's words and quoted texts. It is nil for anything else.
func valuesOf(list string) (values []string) {
	if !valueList().MatchString(list) {
		return nil
	}
	for _, item := range oneValue().FindAllString(list, -1) {
		if quote := item[:1]; quote == `'` || quote == `"` {
			values = append(values, strings.ReplaceAll(item[1:len(item)-1], quote+quote, quote))
		} else {
			values = append(values, strings.ToLower(item))
		}
	}
	return values
}

func (m *role) readSettings() error {
	for key, v := range m.Settings.All() {
		name, text := value.Str(key), value.Str(v)
		values := []string{text}
		if strings.ContainsAny(name, `'"`) {
			return errors.New("The key of a configuration may not contain single or double quotes") //nolint:staticcheck // Ansible's words
		} else if !m.QuoteSettings {
			if values = valuesOf(text); values == nil || strings.EqualFold(strings.TrimSpace(text), "default") {
				return dbserver.Unsupported("SQL other than a list of values in the configuration %s", name)
			}
		}
		m.settings = append(m.settings, setting{name, values})
	}
	return nil
}

// fits compares with what the server stores. In a list, it puts quotes around each value that is no plain name.
func (s setting) fits(stored string) bool {
	isList := s.name == "search_path" || s.name == "temp_tablespaces" || strings.HasSuffix(s.name, "_libraries")
	if isList {
		return slices.Equal(valuesOf(stored), s.values)
	}
	return stored == strings.Join(s.values, ", ")
}

// configure changes the role's settings. Their values may be secrets, so the step has only their names.
func (m *role) configure(e *edit, stored []string) {
	others := map[string]string{}
	for _, entry := range stored {
		name, text, _ := strings.Cut(entry, "=")
		others[strings.ToLower(name)] = text
	}
	alter := "ALTER ROLE " + identifier(m.Name)
	var sets []string
	for _, wanted := range m.settings {
		key := strings.ToLower(wanted.name)
		if text, has := others[key]; !has || !(setting{key, wanted.values}).fits(text) {
			e.differs(wanted.name, when(has, "old"), "new")
			sets = append(sets, alter+" SET "+identifier(wanted.name)+" TO "+joined(wanted.values, literal)+";")
		}
		delete(others, key)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		if m.ResetOthers && e.differs(name, "old", "") {
			e.run(alter + " RESET " + identifier(name) + ";")
		}
	}
	for _, statement := range sets {
		e.run(statement)
	}
}
