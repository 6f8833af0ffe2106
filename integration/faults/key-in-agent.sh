# A key held only by ssh-agent is used, even when it is not the agent's first.
new_key other
export SSH_AUTH_SOCK=$PWD/agent
controller ssh-agent -a "$SSH_AUTH_SOCK"
ssh-add other "$key"
forget_key
works 1 deploy
through 1 libssh2
