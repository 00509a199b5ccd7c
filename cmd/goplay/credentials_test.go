package main

import (
	"strings"
	"testing"
)

// credentialUses has values that only their names show to be credentials. Each starts with hush.
const credentialUses = `-- hosts.ini --
web1 vault_token=hush-inventory
-- node-token --
hush-registered
-- site.yml --
- name: "Play {{ join_token }}"
  hosts: all
  gather_facts: false
  vars:
    join_token: hush-join
    computed_secret: "{{ lookup('pipe', 'echo hush-computed') }}"
    arguments: "--token {{ join_token }}"
    motd: public-words
    short_api_key: hush
    use_token: true
    deploy_tokens: [hush-plural]
    quoted_token: "hush 'quoted'"
    identity: "-----BEGIN OPENSSH PRIVATE KEY-----\nhush\n-----END OPENSSH PRIVATE KEY-----\n"
    tls_private_key: "hush-first-line\nhush-second-line\n"
    shop: {port: 8080, db_password: hush-nested, cloud: [{AWS_SECRET_KEY: hush-listed, X-Api-Key: "hush-{{ 6 * 7 }}"}]}
  tasks:
    - {ping: , when: motd is not defined}
    - {ping: , when: motd == ''}
    - {ping: , when: motd | length < 3}
    - {ping: , when: join_token == 'x' or arguments == 'x' or short_api_key == 'x' or not use_token}
    - {ping: , when: "shop.db_password == 'x' or shop['cloud'][0] == 1 or shop.cloud == 1 or shop == 1"}
    - {ping: , when: hostvars.web1.vault_token == 'x' or tls_private_key == 'x'}
    - {name: "Join {{ join_token }}", command: "echo joined {{ arguments }} {{ computed_secret }}", register: joined}
    - {ping: , when: joined.stdout == 'x'}
    - {command: {argv: [printf, "%s", "{{ tls_private_key }}"]}}
    - {shell: echo $CI_TOKEN, environment: {CI_TOKEN: hush-environment}}
    - {copy: {content: "{{ shop | to_json }}", dest: "./{{ join_token }}"}}
    - {ping: , loop: [{name: ann, access_key: hush-item}], when: item.name == 'bob'}
    - {command: cat node-token, register: node_token}
    - {command: "echo node-token {{ node_token.stdout }}"}
    - {ping: , when: "deploy_tokens[0] == 'x' or join_token[:6] == 'x' or identity == 'x'"}
    - {shell: "true {{ quoted_token | quote }}"}
    - {ping: , with_dict: {password: hush-pair}, loop_control: {label: "{{ item.key }}"}}
    - {ping: , loop: [{name: DB_PASSWORD, value: hush-named}], loop_control: {label: "{{ item.name }}"}}
    - {set_fact: {made_token: hush-fact}}
    - {ping: , when: "lookup('file', join_token, errors='warn') is string"}
    - {ping: , when: "lookup('file', 'hush-unlogged', errors='warn') is string", no_log: true}
    - {ping: , with_fileglob: "hush-folder/*", no_log: true}
    - {block: [{command: "{{ computed_secret }}"}], rescue: [ping: ]}
    - {block: [{ping: {data: "{{ missing }}"}, vars: {inline_token: hush-source}}], rescue: [ping: ]}
`

func TestCredentialsAreHiddenAndNothingElse(t *testing.T) {
	p := newProject(t, credentialUses)
	got := p.run("site.yml -i hosts.ini -v --explain --live --timings --diff --events events.json --junit out.xml " +
		"--explain-var join_token,arguments,shop,joined,made_token,vault_token")
	if got.code != 0 {
		t.Fatalf("exit code %d\n%s%s", got.code, got.stdout, got.stderr)
	}
	own := strings.Join(ownLines.FindAllString(got.stdout, -1), "\n")
	for _, output := range []struct {
		name, text string
		has        []string
	}{
		{"stdout", own, []string{"motd is defined, and", "motd (not empty) == ''", "motd (of length 12)", `"port": 8080`, "use_token (true)"}},
		{"stderr", got.stderr, []string{"the lookup 'file' failed", "this warning is hidden", "inline_token: ****"}},
		{"events", p.read("events.json"), []string{`"stdout":"joined --token (secret) (secret)"`, `"name":"ann"`, `"stdout":"node-token (secret)"`, `"rc":0`}},
		{"JUnit", p.read("out.xml"), []string{"Join {{ join_token }}"}},
	} {
		for _, want := range output.has {
			if !strings.Contains(output.text, want) {
				t.Errorf("%s lacks %q:\n%s", output.name, want, output.text)
			}
		}
		for line := range strings.Lines(output.text) {
			if strings.Contains(line, "hush") || strings.Contains(line, "public-words") {
				t.Errorf("%s shows too much: %s", output.name, line)
			}
		}
	}
	if !strings.Contains(got.stdout, `"stdout": "joined --token hush-join hush-computed"`) {
		t.Errorf("Ansible's own line has changed:\n%s", got.stdout)
	}
}
