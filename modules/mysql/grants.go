package mysql

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/modules/internal/dbserver"
)

// object is what privileges are granted on. Its database and table are quoted, or *.
type object struct {
	// routine is FUNCTION or PROCEDURE, if table names one.
	routine, database, table string
}

var everything = object{database: "*", table: "*"}

func (o object) String() string {
	return strings.TrimSpace(o.routine + " " + o.database + "." + o.table)
}

// privilege is one privilege on an object, or on one of its columns.
type privilege struct{ name, column string }

func (p privilege) String() string {
	return p.name + when(p.column != "", " ("+identifier(p.column)+")")
}

// isDynamic tells the privileges that MySQL 8 keeps apart from the others, such as BACKUP_ADMIN.
func (p privilege) isDynamic() bool {
	return strings.Contains(p.name, "_") && !strings.Contains(p.name, " ")
}

var optionToGrant = privilege{name: grantOption}

// grants has the privileges on each object as they are written, so ALL may be among them.
type grants map[object][]privilege

const (
	all         = "ALL"
	grantOption = "GRANT OPTION"
	quotedName  = "`(?:[^`]|``)*`"
)

var (
	// listItem matches one privilege of a list, with its columns.
	listItem   = lazy.Regexp(`^\s*(\w[\w ]*?)\s*(?:\(((?:` + quotedName + "|[^`()])+)\\))?\\s*(?:,|$)")
	columnName = lazy.Regexp(quotedName + "|[^`,\\s][^`,]*")
	// shownGrant matches a line of SHOW GRANTS that gives an account privileges, and not one about a role or a proxy.
	shownGrant = lazy.Regexp("(?s)^GRANT ((?:" + quotedName + "|[^`])+?) ON (?:(FUNCTION|PROCEDURE) )?(\\*|" + quotedName + ")\\.(\\*|" + quotedName + ")" +
		" TO (?:" + quotedName + "|'.*?')@((?:" + quotedName + "|'(?:[^'\\\\]|\\\\.)*'|[^`'])*)$")
	quotedText = lazy.Regexp("(?s)" + quotedName + `|'(?:[^'\\]|\\.)*'`)
)

func unquotedName(name string) string {
	if len(name) > 1 && name[0] == '`' && name[len(name)-1] == '`' {
		return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
	}
	return name
}

// parsePrivileges reads a list such as "SELECT (a, b), INSERT".
func parsePrivileges(list string) (privileges []privilege, ok bool) {
	for list != "" {
		match := listItem().FindStringSubmatch(list)
		if match == nil {
			return nil, false
		}
		list = list[len(match[0]):]
		name := strings.Join(strings.Fields(strings.ToUpper(match[1])), " ")
		name = cmp.Or(map[string]string{"ALL PRIVILEGES": all, "GRANT": grantOption}[name], name)
		columns := columnName().FindAllString(match[2], -1)
		if match[2] == "" {
			privileges = append(privileges, privilege{name: name})
		} else if columns == nil {
			return nil, false
		}
		for _, column := range columns {
			privileges = append(privileges, privilege{name, unquotedName(strings.TrimSpace(column))})
		}
	}
	return privileges, privileges != nil
}

// parseShown reads the result of SHOW GRANTS.
func parseShown(rows table) (grants, error) {
	found := grants{}
	for _, row := range rows {
		match := shownGrant().FindStringSubmatch(row[""])
		if match == nil {
			continue
		}
		privileges, ok := parsePrivileges(match[1])
		if !ok {
			return nil, fmt.Errorf("unable to parse the MySQL grant string: %s", match[1])
		}
		if strings.Contains(quotedText().ReplaceAllString(match[5], ""), "WITH GRANT OPTION") {
			privileges = append(privileges, privilege{name: grantOption})
		}
		on := object{match[2], match[3], match[4]}
		found[on] = append(found[on], privileges...)
	}
	return found, nil
}

// parseWanted reads the option priv, such as "shop.*:SELECT,INSERT/*.*:PROCESS".
func parseWanted(text string) (grants, error) {
	wanted := grants{}
	for item := range strings.SplitSeq(strings.TrimSpace(text), "/") {
		colon := strings.LastIndexByte(item, ':')
		privileges, ok := parsePrivileges(item[colon+1:])
		if colon < 0 || !ok {
			return nil, fmt.Errorf("invalid priv string: %q is not of the form database.table:privilege,privilege", item)
		}
		var on object
		name := strings.TrimSpace(item[:colon])
		if kind, rest, _ := strings.Cut(name, " "); kind == "FUNCTION" || kind == "PROCEDURE" {
			on.routine, name = kind, rest
		}
		dot := strings.LastIndexByte(name, '.')
		if dot < 0 || slices.Contains(privileges, privilege{name: "PROXY"}) {
			return nil, dbserver.Unsupported("the privileges %s", item)
		}
		on.database, on.table = quotedPart(name[:dot]), quotedPart(name[dot+1:])
		if on.database == "*" && on != everything {
			return nil, fmt.Errorf("invalid priv string: %q names a table and no database", item)
		}
		wanted[on] = append(wanted[on], privileges...)
	}
	return wanted, nil
}

func quotedPart(name string) string {
	if name = unquotedName(name); name == "*" {
		return name
	}
	return identifier(name)
}

// vocabulary is what a server knows of privileges.
type vocabulary struct {
	// names are those of SHOW PRIVILEGES. There are none if a plan could not ask the server.
	names []string
	// foldsNames says that the names of databases and tables are kept in lower case.
	foldsNames bool
}

var (
	tablePrivileges    = strings.Split("ALTER,CREATE,CREATE VIEW,DELETE,DELETE HISTORY,DROP,INDEX,INSERT,REFERENCES,SELECT,SHOW VIEW,TRIGGER,UPDATE", ",")
	routinePrivileges  = []string{"ALTER ROUTINE", "EXECUTE", "SHOW CREATE ROUTINE"}
	databasePrivileges = slices.Concat(tablePrivileges, routinePrivileges, []string{"CREATE ROUTINE", "CREATE TEMPORARY TABLES", "EVENT", "LOCK TABLES"})
	// synonyms leads to the name that a server shows, if it knows that.
	synonyms = map[string]string{
		"REPLICATION CLIENT": "BINLOG MONITOR", "REPLICATION REPLICA": "REPLICATION SLAVE", "REPLICA MONITOR": "SLAVE MONITOR",
		"READ ONLY ADMIN": "READ_ONLY ADMIN",
	}
)

// allOn returns what ALL stands for.
func (v vocabulary) allOn(on object) []string {
	if v.names == nil {
		return []string{all}
	}
	return slices.DeleteFunc(slices.Clone(v.names), func(name string) bool {
		switch {
		case on == everything:
			return name == grantOption || name == "PROXY" || name == "USAGE"
		case on.routine != "":
			return !slices.Contains(routinePrivileges, name)
		case on.table == "*":
			return !slices.Contains(databasePrivileges, name)
		}
		return !slices.Contains(tablePrivileges, name)
	})
}

// privilegeSet leads from a privilege with its column in lower case, to its spelling.
type privilegeSet map[privilege]privilege

// sets writes out ALL, leaves out USAGE, and spells each object and privilege in one way.
func (v vocabulary) sets(written grants) map[object]privilegeSet {
	sets := map[object]privilegeSet{}
	for on, privileges := range written {
		if v.foldsNames {
			on.database = strings.ToLower(on.database)
		}
		if v.foldsNames || on.routine != "" {
			on.table = strings.ToLower(on.table)
		}
		if sets[on] == nil {
			sets[on] = privilegeSet{}
		}
		for _, p := range privileges {
			names := []string{p.name}
			if p.name == all {
				names = v.allOn(on)
			} else if slices.Contains(v.names, synonyms[p.name]) {
				names = []string{synonyms[p.name]}
			}
			for _, name := range names {
				sets[on][privilege{name, strings.ToLower(p.column)}] = privilege{name, p.column}
			}
		}
		delete(sets[on], privilege{name: "USAGE"})
	}
	return sets
}

// only returns the privileges that pass a test.
func (s privilegeSet) only(keeps func(privilege) bool) privilegeSet {
	kept := privilegeSet{}
	for key, spelt := range s {
		if keeps(key) {
			kept[key] = spelt
		}
	}
	return kept
}

func (s privilegeSet) has(key privilege) bool   { return s[key].name != "" }
func (s privilegeSet) lacks(key privilege) bool { return !s.has(key) }

// words lists privileges as SQL does, with ALL for a whole set.
func (v vocabulary) words(on object, set privilegeSet) (words []string) {
	set, whole := maps.Clone(set), v.allOn(on)
	if len(whole) > 0 && !slices.ContainsFunc(whole, func(name string) bool { return set.lacks(privilege{name: name}) }) {
		words = []string{all}
		for _, name := range whole {
			delete(set, privilege{name: name})
		}
	}
	for _, p := range set {
		words = append(words, p.String())
	}
	slices.Sort(words)
	return words
}
