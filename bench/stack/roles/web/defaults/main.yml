web_sites:
  - {name: shop}
  - {name: blog}
  - {name: wiki, state: absent}
