__web_user: www-data
web_package: nginx-light
