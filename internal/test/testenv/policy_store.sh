#!/bin/sh
# Gives a throwaway machine semanage and the policy "tiny", which is rebuilt in a moment where a real one takes seconds.
set -e
if ! [ -e /usr/sbin/semanage ]; then
	export DEBIAN_FRONTEND=noninteractive
	apt-get -qq update
	# semanage reads a port's protocol from netbase's /etc/protocols.
	apt-get -qq install --no-install-recommends -o Dpkg::Options::=--force-unsafe-io netbase policycoreutils-python-utils
fi
rm -rf /etc/selinux/config /etc/selinux/tiny /var/lib/selinux/tiny
mkdir -p /etc/selinux/tiny/policy /etc/selinux/tiny/contexts/files /etc/selinux/other/policy
printf '# The mode.\nSELINUX=permissive\n# The policy.\nSELINUXTYPE=tiny\n' >/etc/selinux/config
echo '/srv/web /srv/www' >/etc/selinux/tiny/contexts/files/file_contexts.subs_dist
echo 'web_old_name web_can_connect' >/etc/selinux/tiny/booleans.subs_dist
cat >/root/tiny.cil <<'END'
(handleunknown allow) (mls true)
(class process (transition dyntransition)) (classorder (process))
(sensitivity s0) (sensitivityorder (s0))
(category c0) (category c1) (category c2) (categoryorder (c0 c1 c2)) (sensitivitycategory s0 (c0 c1 c2))
(level low (s0)) (levelrange plain (low low)) (levelrange wide (low (s0 (c0 c1 c2))))
(role object_r) (role system_r) (roletype system_r kernel_t) (roletype object_r file_type) (roletype object_r port_type)
(user system_u) (userrole system_u system_r) (userrole system_u object_r) (userlevel system_u low) (userrange system_u wide)
(user staff_u) (userrole staff_u object_r) (userlevel staff_u low) (userrange staff_u wide)
(userprefix system_u user) (selinuxuserdefault system_u plain)
(type kernel_t) (sid kernel) (sidorder (kernel)) (sidcontext kernel (system_u system_r kernel_t plain))
(allow kernel_t self (process (transition)))

(typeattribute file_type) (typeattribute device_node) (typeattribute port_type)
(expandtypeattribute (file_type device_node port_type) false)
(type web_t) (type log_t) (type device_t) (typeattributeset file_type (web_t log_t)) (typeattributeset device_node (device_t))
(typealias old_web_t) (typealiasactual old_web_t web_t)
(type http_port_t) (type ssh_port_t) (type high_port_t) (typeattributeset port_type (http_port_t ssh_port_t high_port_t))

(boolean web_can_connect false) (boolean web_can_log true)
(portcon tcp 22 (system_u object_r ssh_port_t plain))
(portcon tcp 80 (system_u object_r http_port_t plain))
(portcon tcp 443 (system_u object_r http_port_t plain))
(portcon tcp (1024 65535) (system_u object_r high_port_t plain))
(filecon "/srv/www(/.*)?" any (system_u object_r web_t plain))
(filecon "/var/log" dir (system_u object_r log_t plain))
(filecon "/proc(/.*)?" any ())
END
semodule --noreload --install /root/tiny.cil
# `records` prints what has been added to the policy.
cat >/usr/local/bin/records <<'END'
#!/bin/sh
cd /var/lib/selinux/tiny/active
grep -hs '^[^#]' booleans.local ports.local file_contexts.local /etc/selinux/tiny/contexts/files/file_contexts.subs | sort
END
chmod +x /usr/local/bin/records
