package mysql

import (
	"maps"
	"reflect"
	"strings"
	"testing"

	"goplay/internal/host/hostcmd"
)

func TestOnlyDifferencesAreGrantedAndRevoked(t *testing.T) {
	v := vocabulary{names: []string{"SELECT", "INSERT", "PROCESS", "BACKUP_ADMIN", "PROXY", "USAGE", grantOption}}
	for _, c := range []struct{ shown, wanted, statements string }{
		// MySQL 8 writes ALL out, on two lines.
		{"GRANT SELECT, INSERT, PROCESS ON *.* TO `a`@`%`\nGRANT BACKUP_ADMIN ON *.* TO `a`@`%`", "*.*:ALL", ""},
		{"GRANT ALL PRIVILEGES ON `d`.* TO `a`@`%`\nGRANT `r`@`%` TO `a`@`%`\nGRANT PROXY ON ``@`%` TO `a`@`%`", "d.*:insert, select", ""},
		{"GRANT SELECT (`b`, `A, ON`) ON `d`.`t` TO 'a'@'%' REQUIRE SUBJECT 'WITH GRANT OPTION'", "d.t:SELECT(`A, ON`,b)", ""},
		{"GRANT SELECT (`a`), INSERT (`A`) ON `d`.`t` TO `a`@`%`", "d.t:SELECT (a)", "REVOKE INSERT, SELECT ON `d`.`t` FROM a; GRANT SELECT (`a`) ON `d`.`t` TO a"},
		{"GRANT SELECT (`A`, `b`) ON `d`.`t` TO `a`@`%`", "d.t:SELECT (a, b)", "REVOKE SELECT (`A`) ON `d`.`t` FROM a; GRANT SELECT (`a`) ON `d`.`t` TO a"},
		{"GRANT ALL PRIVILEGES ON *.* TO `a`@`%` WITH GRANT OPTION", "d.*:SELECT", "REVOKE GRANT OPTION ON *.* FROM a; FLUSH PRIVILEGES; REVOKE BACKUP_ADMIN, INSERT, PROCESS, SELECT ON *.* FROM a; GRANT SELECT ON `d`.* TO a"},
		{"GRANT BACKUP_ADMIN ON *.* TO `a`@`%` WITH GRANT OPTION", "*.*:BACKUP_ADMIN", "REVOKE GRANT OPTION ON *.* FROM a; FLUSH PRIVILEGES"},
		{"GRANT SELECT, SELECT (`a`, `b`) ON `d`.`t` TO `a`@`%`", "d.t:SELECT (a)", "REVOKE SELECT ON `d`.`t` FROM a; GRANT SELECT (`a`) ON `d`.`t` TO a"},
	} {
		var rows table
		for line := range strings.SplitSeq(c.shown, "\n") {
			rows = append(rows, map[string]string{"": line})
		}
		m := &user{Privileges: c.wanted, KeepColumnCase: true}
		e := m.newEdit("%", true)
		e.account = "a"
		shown, err := parseShown(rows)
		if err != nil || m.Validate() != nil || m.changePrivileges(e, v, shown) != nil || strings.Join(e.statements, "; ") != c.statements {
			t.Errorf("%s to %s: got %q, %v", c.shown, c.wanted, e.statements, err)
		}
	}
}

func TestOptionFile(t *testing.T) {
	got, err := clientOptions("my.cnf", "\ufeff[client]\r\n# a note\r\nuser = me\r\npassword=\"a #b\"\r\n[mysqld]\r\nuser = mysql\r\n")
	if want := map[string]string{"user": "me", "password": "a #b"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestOnlyTheDefaultAddressFallsBackToTheSocket(t *testing.T) {
	for l, want := range map[login]int{{Server: localhost, Port: defaultPort}: 2, {Server: localhost, Port: 1}: 1, {Server: "127.0.0.1", Port: defaultPort}: 1} {
		if got := l.addresses(""); len(got) != want || got[0][0] != "--protocol=tcp" {
			t.Errorf("%+v: got %v", l, got)
		}
	}
}

func TestASocketThatWinsOverAnotherServerGetsAWarning(t *testing.T) {
	for l, want := range map[login]int{
		{Server: "db2", Port: defaultPort}: 1, {Server: localhost, Port: 3307}: 1,
		{Server: "127.0.0.1", Port: defaultPort}: 0, {Server: "db2", Port: defaultPort, Socket: "own.sock"}: 0,
	} {
		if got := l.warnOfSocket("file.sock"); len(got) != want || l.warnOfSocket("") != nil {
			t.Errorf("%+v: got %v", l, got)
		}
	}
}

func TestErrorsQuoteNoStatement(t *testing.T) {
	said := "--------------\nCREATE USER a IDENTIFIED BY 'sesame'\n--------------\n\nERROR 1064 (42000) at line 2: Bad syntax near 'sesame'' at line 1\n"
	if got := complaint(hostcmd.Output{Code: 1, Stderr: said}).Error(); got != `(1064, "Bad syntax")` {
		t.Errorf("got %s", got)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add("d.t:SELECT (a, `b``c`),GRANT/FUNCTION d.f:EXECUTE")
	f.Add("GRANT SELECT (`a`) ON `d`.`t` TO `a`@`%` WITH GRANT OPTION")
	f.Add("[client]\nuser='a'\n!include b")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = clientOptions("my.cnf", text)
		_, _ = parseShown(table{{"": text}})
		parseTables(divider + "\n1\n" + text)
		wanted, _ := parseWanted(text)
		for _, privileges := range wanted {
			for _, p := range privileges {
				if again, ok := parsePrivileges(p.String()); !ok || !reflect.DeepEqual(again, []privilege{p}) {
					t.Errorf("%s reads as %v", p, again)
				}
			}
		}
	})
}
