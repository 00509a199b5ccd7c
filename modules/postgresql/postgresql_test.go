package postgresql

import (
	"slices"
	"strings"
	"testing"

	"goplay/internal/diag"
	"goplay/internal/host/hostcmd"
	"goplay/internal/value"
)

func TestPasswordFits(t *testing.T) {
	// The hash of "pencil" is the example of RFC 7677, and the MD5 is that of "pencilclerk".
	const scram = "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU="
	const md5 = "md561d43ae121c5305bb13ffc95755d683e"
	for _, c := range []struct {
		stored, password, scheme string
		want                     bool
	}{
		{scram, "pencil", "md5", true}, {scram, "pen\u00adcil", "scram-sha-256", true}, {scram, "Pencil", "scram-sha-256", false},
		{scram, scram, "md5", true}, {scram, "", "md5", false}, {"", "", "md5", true}, {"********", "********", "md5", false},
		{md5, "pencil", "md5", true}, {md5, "pencil", "scram-sha-256", false}, {md5, md5, "scram-sha-256", true},
	} {
		if got := passwordFits(c.stored, c.password, "clerk", c.scheme); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestPasswordsStayOffTheCommandLineAndOutOfErrors(t *testing.T) {
	for _, l := range []login{{Secret: "sesame"}, {Parameters: value.NewMap("password", "sesame")}} {
		s, err := l.session(nil, "shop")
		if err != nil || strings.Contains(strings.Join(s.client.Argv, " "), "sesame") || s.client.Env["PGPASSWORD"] != "sesame" {
			t.Errorf("got %+v, %v", s, err)
		}
	}
	said := "ERROR:  syntax error\nLINE 1: ...PASSWORD 'sesa...\n        ^\nHINT:  Try again.\n"
	if got := complaint(hostcmd.Output{Code: scriptFailed, Stderr: said}, "failed").Error(); got != "failed: syntax error\nHINT:  Try again." {
		t.Errorf("got %q", got)
	}
}

func TestScanFindsStatements(t *testing.T) {
	for text, want := range map[string]string{
		"select ';' -- ; drop\n; /* ; /* ; */ ; */ show x;": "SELECT SHOW",
		`do $a$ ; $$ ; $a$; select E'\';', "a;b", a$b$`:     "DO SELECT",
	} {
		if got, err := scan(text); err != nil || !slices.Equal(got.verbs, strings.Fields(want)) {
			t.Errorf("%s: got %v, %v", text, got.verbs, err)
		}
	}
	for _, text := range []string{`select 1 \! id`, "select :USER", `select 'a\' \! id --'`, "copy t from stdin"} {
		if _, err := scan(text); diag.KindOf(err) != diag.Unsupported {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzQuery(f *testing.F) {
	f.Add("select %s; /* a */ $x$ $x$", `it's \`)
	f.Add("{1,{\"a\\\"\"},NULL}", "-1 days +02:03:04.5")
	f.Fuzz(func(t *testing.T, text, argument string) {
		if bound, err := bind(text, []any{argument}, nil); err == nil {
			_, _ = scan(bound)
		}
		valuesOf(text)
		typed(text, "text[]")
		typed(argument, "interval")
		separators("x").readAnswer(text, argument, "SELECT")
		for _, quoted := range []string{literal(argument), identifier(argument)} {
			if got, err := scan("DROP " + quoted + "; END"); err != nil || !slices.Equal(got.verbs, []string{"DROP", "END"}) {
				t.Errorf("%s: got %v, %v", quoted, got.verbs, err)
			}
		}
	})
}
