package services

import (
	"cmp"
	"context"
	"path"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

var (
	unitFolders = []string{"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}
	instance    = lazy.Regexp(`@.*\.`)
	installs    = lazy.Regexp(`(?m)^\s*(WantedBy|RequiredBy|UpheldBy|Alias|Also)\s*=\s*\S`)
	oneShot     = lazy.Regexp(`(?m)^\s*Type\s*=\s*oneshot`)
	remains     = lazy.Regexp(`(?mi)^\s*RemainAfterExit\s*=\s*(1|y|t|on)`)
)

// allowForPlan changes a unit of the system to what the planned steps leave of it.
func (m *systemd) allowForPlan(ctx context.Context, view *picture.View, u *unit) error {
	name := picture.UnitName(u.name)
	planned, _ := view.State(change.Subject{Kind: change.Unit, Name: name})
	if err := readPlannedFile(ctx, view, name, u); err != nil {
		return err
	}
	view.Doubt(view.Mentioned(ctx, "/etc/systemd/system/multi-user.target.wants/"+name))
	bringing := view.BringsUnit(name, u.known)
	if !u.known {
		bringing = cmp.Or(bringing, view.Mentioned(ctx, "/etc/init.d/"+m.Name))
	}
	if view.Doubt(bringing); !u.known && (bringing != nil || planned != nil) {
		u.appear("disabled")
	}
	// Such a service is inactive again as soon as it has started.
	ends := u.property("Type") == "oneshot" && u.property("RemainAfterExit") == "no"
	if active := planned[change.Active]; active != "" && !u.offline && !ends {
		u.properties.Set("ActiveState", active)
	}
	switch masked := planned[change.Masked]; {
	case masked == "true":
		u.set("masked")
	case planned[change.Enabled] != "":
		u.set(planned[change.Enabled])
	case masked == "false":
		// The mask hides whether the unit is enabled.
		if u.set("disabled"); m.Enabled != nil {
			view.Doubt(view.Self())
		}
	}
	if u.known && (m.State == "restarted" || m.State == "reloaded") {
		view.Certain()
	}
	return nil
}

// readPlannedFile allows for a unit file that the plan makes or removes.
func readPlannedFile(ctx context.Context, view *picture.View, name string, u *unit) error {
	var queries []transport.Query
	for _, file := range []string{name, instance().ReplaceAllString(name, "@.")} {
		for _, folder := range unitFolders {
			if view.Mentioned(ctx, path.Join(folder, file)) != nil {
				queries = append(queries, transport.Query{Path: path.Join(folder, file), Follow: true, Content: !u.known})
			}
		}
	}
	if queries == nil {
		return nil
	}
	files, err := view.Inspect(ctx, queries...)
	if view.OnlyExistence(); err != nil {
		return err
	}
	for _, file := range files {
		if file.Exists && !u.known {
			u.appear(either(installs().Match(file.Content), "disabled", "static"))
			if oneShot().Match(file.Content) && !remains().Match(file.Content) {
				u.properties.Update(value.NewMap("Type", "oneshot", "RemainAfterExit", "no"))
			}
		} else if !file.Exists && strings.HasSuffix(u.property("FragmentPath"), strings.TrimPrefix(file.Path, "/usr")) {
			// Whether systemd still knows a unit without its file depends on when it reloads.
			view.Doubt(view.Mentioned(ctx, file.Path))
		}
	}
	return nil
}

// appear makes a unit that systemd does not know yet one that has never run.
func (u *unit) appear(setting string) {
	u.known, u.properties = true, value.NewMap("LoadState", "loaded")
	if u.set(setting); !u.offline {
		u.properties.Set("ActiveState", "inactive")
	}
}

func (u *unit) set(setting string) {
	u.setting, u.needsEnabling, u.needsDisabling = setting, setting == "disabled" || setting == "masked", setting == "enabled"
	u.lastingMask, u.runtimeMask, u.runtimeLink = setting == "masked", false, false
}
