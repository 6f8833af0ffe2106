- block: [fail: {msg: rescued}]
  rescue: [debug: {var: word}]
