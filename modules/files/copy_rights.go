package files

import (
	"context"
	_ "embed"
	"io/fs"
	"strconv"

	"goplay/internal/diag"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/modules/internal/hostfile"
)

//go:embed has_acls.sh
var hasACLsScript string

// refuseACLs leaves a folder with ACLs to Ansible's module. Without them, the copy would give each group the rights of a mask.
func refuseACLs(ctx context.Context, host transport.Host, folder string) (err error) {
	var out hostcmd.Output
	picture.From(ctx).Aside(func() { out, err = hostcmd.AskScript(ctx, host, hasACLsScript, folder) })
	if err == nil && out.Code == 0 {
		return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support copying ACLs with remote_src, and %s has some", folder)
	}
	return err
}

// dropSetIDs takes the set-ID bits from the files of a host's folder whose copies get another owner or group than they
// are made with. In Ansible, that change clears them.
func (m *copier) dropSetIDs(ctx context.Context, host transport.Host, entries []treeEntry) error {
	account, err := host.Account(ctx)
	if err != nil {
		return err
	}
	// A user's own group nearly always has the user's name. Where it has not, the bits are dropped, which is the safe side.
	isOwn := func(name string, id int) bool { return name == "" || name == account.User || name == strconv.Itoa(id) }
	if isOwn(m.Owner, account.UID) && isOwn(m.Group, account.GID) {
		return nil
	}
	for i := range entries {
		if entries[i].kind&(fs.ModeDir|fs.ModeSymlink) == 0 {
			entries[i].mode = hostfile.AfterChown(entries[i].mode)
		}
	}
	return nil
}
