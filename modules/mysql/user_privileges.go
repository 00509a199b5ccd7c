package mysql

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"goplay/internal/value"
)

// target returns the privileges that the account should have on an object.
func (m *user) target(on object, has privilegeSet, wanted map[object]privilegeSet) privilegeSet {
	named, isNamed := wanted[on]
	switch {
	case m.Subtract:
		return has.only(named.lacks)
	case m.Append:
		both := privilegeSet{}
		maps.Copy(both, named)
		maps.Copy(both, has)
		return both
	case !isNamed && on != everything && m.Name == "root":
		// As in Ansible, root keeps what it has on other databases.
		return has
	}
	return named
}

// changePrivileges revokes and grants what differs, and nothing else.
func (m *user) changePrivileges(e *edit, v vocabulary, shown grants) error {
	current, wanted := v.sets(shown), v.sets(m.wanted)
	objects := slices.AppendSeq(slices.Collect(maps.Keys(current)), maps.Keys(wanted))
	slices.SortFunc(objects, func(a, b object) int { return strings.Compare(a.String(), b.String()) })
	var revokes, additions []string
	for _, on := range slices.Compact(objects) {
		has := current[on]
		target := m.target(on, has, wanted)
		// A column that is spelt otherwise is granted anew, since MySQL 5.7 minds its case.
		differs := func(p privilege) bool { return has[p] != target[p] }
		lost := safeToRevoke(has, has.only(differs))
		// Revoking a privilege on a table takes it from the columns too.
		gained := target.only(func(p privilege) bool { return differs(p) || lost.has(privilege{name: p.name}) })
		if len(lost)+len(gained) == 0 {
			continue
		}
		for p := range gained {
			if v.names != nil && !slices.Contains(v.names, p.name) {
				return fmt.Errorf("Error granting privileges, invalid priv string: %s", p.name) //nolint:staticcheck // Ansible's words
			}
		}
		e.differs("privileges on "+on.String(), strings.Join(v.words(on, has), ", "), strings.Join(v.words(on, target), ", "))
		_, existed := current[on]
		switch _, isNamed := wanted[on]; {
		case !existed:
			e.message = "New privileges granted"
		case !isNamed && on != everything:
			e.message = "Privileges updated"
		default:
			e.message = "Privileges updated: granted " + v.reported(on, gained) + ", revoked " + v.reported(on, lost)
		}
		revokes, additions = append(revokes, revoke(on, has, lost, e.account)...), append(additions, v.grant(on, gained, target, e.account)...)
	}
	e.statements = slices.Concat(e.statements, revokes, additions)
	return nil
}

// safeToRevoke widens a loss to all columns if the account has one column in two spellings. Asked to revoke just one
// of those, a server mixes them up, and may leave the account with a privilege on the whole table.
func safeToRevoke(has, lost privilegeSet) privilegeSet {
	spellings, isMixed := map[string]string{}, false
	for key, spelt := range has {
		other, seen := spellings[key.column]
		spellings[key.column], isMixed = spelt.column, isMixed || seen && other != spelt.column
	}
	if !isMixed || len(lost) == 0 {
		return lost
	}
	wider := maps.Clone(lost)
	for key := range has {
		if onTable := (privilege{name: key.name}); key.column != "" {
			wider[onTable] = onTable
		}
	}
	return wider
}

func (v vocabulary) reported(on object, set privilegeSet) string {
	return strings.ReplaceAll(value.Repr(value.List(v.words(on, set))), grantOption, "GRANT")
}

// listsOf splits words into the lists of statements, since ALL must stand alone.
func listsOf(words []string) (lists []string) {
	if slices.Contains(words, all) {
		lists = []string{all}
	}
	if others := slices.DeleteFunc(words, func(word string) bool { return word == all }); len(others) > 0 {
		lists = append(lists, strings.Join(others, ", "))
	}
	return lists
}

// revoke names each privilege, since MySQL takes REVOKE ALL ON *.* for all that an account has anywhere.
func revoke(on object, has, lost privilegeSet, account string) (statements []string) {
	from := " ON " + on.String() + " FROM " + account
	// Beside a dynamic privilege, MySQL would pass over GRANT OPTION.
	if lost.has(optionToGrant) {
		statements = []string{"REVOKE " + grantOption + from}
		// MySQL 8.4 keeps a stale copy of the dynamic privileges in memory, which no later REVOKE removes.
		if len(has.only(privilege.isDynamic)) > 0 {
			statements = append(statements, "FLUSH PRIVILEGES")
		}
	}
	// Those on columns go with the table's, and it is an error to revoke them again.
	others := lost.only(func(p privilege) bool {
		return p != optionToGrant && (p.column == "" || lost.lacks(privilege{name: p.name}))
	})
	if len(others) > 0 {
		statements = append(statements, "REVOKE "+strings.Join(vocabulary{}.words(on, others), ", ")+from)
	}
	return statements
}

func (v vocabulary) grant(on object, gained, target privilegeSet, account string) (statements []string) {
	if len(gained) == 0 {
		return nil
	}
	// MySQL's dynamic privileges each have a grant option of their own, so all are granted again with it.
	if gained.has(optionToGrant) || slices.Contains(v.words(on, target), all) {
		gained = target
	}
	lists := listsOf(v.words(on, gained.only(func(p privilege) bool { return p != optionToGrant })))
	if lists == nil {
		lists = []string{"USAGE"}
	}
	for _, list := range lists {
		statements = append(statements, "GRANT "+list+" ON "+on.String()+" TO "+account+when(target.has(optionToGrant), " WITH GRANT OPTION"))
	}
	return statements
}
