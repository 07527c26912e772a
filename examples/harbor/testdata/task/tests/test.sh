#!/bin/bash
reward=0
if grep -qx 'greeting = hello' /etc/greeting.conf && grep -qx 'done' /srv/notes/status; then
	reward=1
fi
echo "$reward" > /logs/verifier/reward.txt
