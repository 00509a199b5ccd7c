package picture

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
)

// setAccount plans an account's entry, or with nil its removal.
func (e *editor) setAccount(database, name string, fields []string, isNew bool) {
	key := accountKey{database, name}
	planned := &account{fields: fields, by: e.task.Self, isNew: isNew, unknown: e.unknown}
	if old := e.machine.accounts[key]; old != nil {
		planned.isNew, planned.unknown = old.isNew, old.unknown || e.unknown
	}
	e.machine.accounts[key] = planned
	for _, file := range accountFiles {
		e.machine.markTree(file, e.task.Self)
	}
}

func (e *editor) newID(given string) string { return cmp.Or(given, strconv.Itoa(e.picture.ids.next())) }

// hasOption reports whether a step gives an option to its account tool.
func hasOption(step *change.Step, option string) bool {
	return slices.ContainsFunc(step.Actions, func(action change.Action) bool {
		command, _ := action.(change.Command)
		return slices.Contains(command.Argv, option)
	})
}

// checkNumber fails if another account has the number that a step wants.
func (e *editor) checkNumber(ctx context.Context, step *change.Step, database, property string) error {
	number := step.Wanted[property]
	if number == "" || hasOption(step, "-o") {
		return nil
	}
	defer e.keepDoubts()()
	other, err := e.entry(ctx, database, number)
	if other != nil && other[0] != step.Subject.Name {
		return e.refuse(database, other[0], fmt.Errorf("the %s %s is that of %s", property, number, other[0]))
	}
	return err
}

// refuse returns the error of a tool that finds another account in its way, and keeps any doubt about that account.
func (e *editor) refuse(database, name string, err error) error {
	if planned := e.machine.accounts[accountKey{database, name}]; planned != nil && planned.unknown {
		return planned.by.Err()
	} else if by := e.machine.unsure[name]; by != nil {
		return by.Err()
	}
	return err
}

func (e *editor) changeGroup(ctx context.Context, step *change.Step) error {
	name, wanted := step.Subject.Name, step.Wanted
	fields, err := e.entry(ctx, group, name)
	switch err = cmp.Or(err, e.checkNumber(ctx, step, group, change.GID)); {
	case err != nil:
		return err
	case wanted[change.Presence] == change.Absent:
		return e.removeGroup(ctx, fields, hasOption(step, "-f"))
	case fields == nil:
		e.setAccount(group, name, []string{name, "x", e.newID(wanted[change.GID]), ""}, true)
		return nil
	}
	old := fields[idField]
	fields = slices.Clone(fields)
	fields[idField] = cmp.Or(wanted[change.GID], old)
	e.setAccount(group, name, fields, false)
	// groupmod moves the users whose primary group it is.
	return e.eachAccount(ctx, passwd, func(user []string) {
		if user[gidField] == old {
			user[gidField] = fields[idField]
		}
	})
}

func (e *editor) removeGroup(ctx context.Context, fields []string, force bool) error {
	if fields == nil {
		return nil
	}
	user, err := e.userWith(ctx, gidField, fields[idField])
	if user != "" && !force {
		return e.refuse(passwd, user, fmt.Errorf("cannot remove the primary group of user '%s'", user))
	}
	e.setAccount(group, fields[0], nil, false)
	return err
}

// userWith returns the name of a user whose entry has that text in a field, if there is one.
func (e *editor) userWith(ctx context.Context, field int, text string) (name string, err error) {
	err = e.eachAccount(ctx, passwd, func(user []string) {
		if user[field] == text {
			name = user[0]
		}
	})
	return name, err
}

// eachAccount lets edit change a copy of each entry of a database, and plans those that it did change.
func (e *editor) eachAccount(ctx context.Context, database string, edit func(fields []string)) error {
	actual, err := e.realEntries(ctx, database, "")
	for _, fields := range e.allAmended(database, actual) {
		edited := slices.Clone(fields)
		if edit(edited); !slices.Equal(edited, fields) {
			e.setAccount(database, fields[0], edited, false)
		}
	}
	return err
}

func (e *editor) changeUser(ctx context.Context, step *change.Step) error {
	name, wanted := step.Subject.Name, step.Wanted
	old, err := e.entry(ctx, passwd, name)
	if err = cmp.Or(err, e.checkNumber(ctx, step, passwd, change.UID)); err != nil {
		return err
	} else if wanted[change.Presence] == change.Absent {
		return e.removeUser(ctx, old, hasOption(step, "-r"))
	}
	fields := slices.Clone(old)
	if old == nil {
		if fields, err = e.usualUser(ctx, name, wanted); err != nil {
			return err
		}
	}
	for property, field := range map[string]int{change.UID: idField, change.Comment: commentField, change.Home: homeField, change.Shell: shellField} {
		if text, given := wanted[property]; given {
			fields[field] = text
		}
	}
	if primary := wanted[change.OwningGroup]; primary != "" {
		found, err := e.existingGroup(ctx, primary)
		if err != nil {
			return err
		}
		fields[gidField] = found[idField]
	}
	if groups, given := wanted[change.Groups]; given {
		if err := e.setMemberships(ctx, name, splitNames(groups)); err != nil {
			return err
		}
	}
	e.setAccount(passwd, name, fields, old == nil)
	e.seen.Fields["home"] = fields[homeField]
	if old != nil && (old[idField] != fields[idField] || old[gidField] != fields[gidField]) {
		return e.handOverHome(ctx, old, fields)
	}
	return nil
}

func (e *editor) existingGroup(ctx context.Context, key string) ([]string, error) {
	fields, err := e.entry(ctx, group, key)
	if fields == nil && err == nil {
		if e.machine.bringsAccount(key) != nil {
			return []string{key, "x", e.newID(""), ""}, nil
		}
		err = fmt.Errorf("the group %s does not exist, and no earlier task makes it", key)
	}
	return fields, err
}

// usualUser returns the entry that useradd gives a new user, and plans the user's own group if it makes one.
func (e *editor) usualUser(ctx context.Context, name string, wanted change.State) ([]string, error) {
	settings, err := e.accountSettings(ctx)
	if err != nil {
		return nil, err
	}
	fields := []string{
		name, "x", e.newID(""), cmp.Or(settings["GROUP"], "100"), "", path.Join(cmp.Or(settings["HOME"], "/home"), name), settings["SHELL"],
	}
	if wanted[change.OwningGroup] != "" {
		return fields, nil
	}
	own, err := e.entry(ctx, group, name)
	if err != nil || own != nil || settings["USERGROUPS_ENAB"] != "yes" {
		return fields, err
	}
	// The group gets the user's number, if that is free and in the range for ordinary groups.
	fields[gidField] = e.newID("")
	if uid, _ := strconv.Atoi(wanted[change.UID]); uid >= settings.number("GID_MIN", 1000) && uid <= settings.number("GID_MAX", 60000) && wanted[change.System] != "true" {
		defer e.keepDoubts()()
		if own, err = e.entry(ctx, group, wanted[change.UID]); own == nil {
			fields[gidField] = wanted[change.UID]
		}
	}
	e.setAccount(group, name, []string{name, "x", fields[gidField], ""}, true)
	return fields, err
}

// toolSettings are the defaults of the account tools.
type toolSettings map[string]string

func (s toolSettings) number(name string, otherwise int) int {
	if number, err := strconv.Atoi(s[name]); err == nil {
		return number
	}
	return otherwise
}

var setting = lazy.Regexp(`(?m)^([A-Z_]+)[ \t=]+"?([^\s"]*)`)

func (e *editor) accountSettings(ctx context.Context) (toolSettings, error) {
	doubts, read := e.doubts, e.read
	files, err := e.inspect(ctx, transport.Query{Path: "/etc/login.defs", Follow: true, Content: true}, transport.Query{Path: "/etc/default/useradd", Follow: true, Content: true})
	// The step is due whatever they hold.
	e.doubts, e.read = doubts, read
	settings := toolSettings{}
	for _, file := range files {
		for _, match := range setting().FindAllStringSubmatch(string(file.Content), -1) {
			settings[match[1]] = match[2]
		}
	}
	return settings, err
}

func (e *editor) setMemberships(ctx context.Context, user string, groups []string) error {
	for i, key := range groups {
		fields, err := e.existingGroup(ctx, key)
		if err != nil {
			return err
		}
		groups[i] = fields[0]
	}
	return e.eachAccount(ctx, group, func(fields []string) {
		members := splitNames(fields[membersField])
		if !slices.Contains(groups, fields[0]) {
			members = slices.DeleteFunc(members, func(member string) bool { return member == user })
		} else if !slices.Contains(members, user) {
			members = append(members, user)
		}
		fields[membersField] = strings.Join(members, ",")
	})
}

func (e *editor) removeUser(ctx context.Context, fields []string, withHome bool) error {
	if fields == nil {
		return nil
	}
	name := fields[0]
	e.setAccount(passwd, name, nil, false)
	if err := e.setMemberships(ctx, name, nil); err != nil {
		return err
	}
	// userdel removes the user's own group, unless somebody else is in it.
	own, err := e.entry(ctx, group, name)
	other, listing := e.userWith(ctx, gidField, fields[gidField])
	settings, reading := e.accountSettings(ctx)
	if own != nil && own[idField] == fields[gidField] && own[membersField]+other == "" && settings["USERGROUPS_ENAB"] == "yes" {
		e.setAccount(group, name, nil, false)
	}
	if err = cmp.Or(err, listing, reading); err != nil || !withHome {
		return err
	}
	return e.checkHomeIsOwn(ctx, fields)
}
