# A killed worker fails the task that it was running, which is not run again, and the run ends by itself.
stuck
kill -KILL "$(worker_of "$h1")"
finish '2|4' 60
recap 1 ok=0
recap 2 ok=2
shows 1 'cat /var/tmp/held' ran
within 10 controller_is_empty
