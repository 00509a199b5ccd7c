package transport

// ActOutside calls act, which may change any machine by ways of its own. The pool's shells are treated as they are
// around one of its own commands: those that could get in the way end before it, and all are checked after it.
func (p *Pool) ActOutside(act func()) {
	for _, m := range p.machines.byID.Range {
		m.(*machine).endIdleGuests(nil, Become{})
	}
	defer func() {
		for _, m := range p.machines.byID.Range {
			m.(*machine).noteAct(nil)
		}
	}()
	act()
}
