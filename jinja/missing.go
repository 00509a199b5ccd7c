package jinja

import (
	"strings"

	"goplay/internal/value"
)

// MissingKey is the cause of an error about a variable, key or attribute that is not there.
type MissingKey struct {
	// Owner is the source text of the expression that lacks the key, if that is a variable with its attributes. Scope is
	// the scope that it was evaluated in.
	Owner string
	Scope Scope
	// Key is the missing name. It is empty if the key is not text, or may be a secret.
	Key string
	// Home is the scope that the owner was read from, which differs from Scope for what a Foreign holds.
	Home Scope
	// Variables is set if the owner is a scope, so that Key is a variable's name. Entries is set if it is a stored dict.
	Variables Scope
	Entries   *value.Map
}

func (m MissingKey) Error() string { return m.Owner + " lacks a key" }

// cause describes the absence for the caller, who may know why the key is missing.
func (a *absence) cause(secret bool, at site) error {
	if at.origin == nil {
		return nil
	}
	missing := MissingKey{Owner: a.ownerText, Scope: at.origin.ev.scope, Home: at.origin.ev.scope}
	if name, isName := a.key.(string); isName && (!secret || strings.Contains(at.origin.tree.source, name)) {
		missing.Key = name
	}
	switch owner := a.owner.(type) {
	case *frame:
		missing.Variables = owner.ev.scope
	case *dict:
		if missing.Variables, missing.Entries = owner.mapping, owner.entries; owner.owner != nil {
			missing.Home = owner.owner.scope
		}
	default:
		if a.home != nil {
			missing.Home = a.home
		}
	}
	return missing
}

// foreignScope returns the scope that a path such as hostvars[h].a.b leads through, or nil. The path must hold no call or
// filter, since its start is evaluated again.
func (f *frame) foreignScope(path expression) Scope {
	for {
		var owner expression
		switch e := path.(type) {
		case *attributeExpr:
			owner = e.owner
		case *itemExpr:
			owner = e.owner
		default:
			return nil
		}
		root, isRoot := owner.(*nameExpr)
		if !isRoot {
			path = owner
			continue
		}
		if all, _ := f.lookup(root.name).(*dict); all == nil || all.mapping == nil {
			return nil
		}
		at := f.session.at
		one, _ := path.eval(f).(*dict)
		if f.session.at = at; one != nil && one.isForeign {
			return one.mapping
		}
		return nil
	}
}
