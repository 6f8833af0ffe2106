# The manual's example: each machine works through its own list, and web waits for db.
cp -r "$scenarios/../../examples/machines" .
printf '[db]\nh1\n[web]\nh2\n' >>inventory
beside 0 machines/provision -i inventory
shows 1 'cat /srv/service/index.html' 'database on port 5432'
shows 2 'cat /srv/service/index.html /etc/backend' $'shop on port 8080\ndatabase on port 5432'
beside 0 machines/provision -i inventory
not grep -a 'changed=[1-9]' beside
