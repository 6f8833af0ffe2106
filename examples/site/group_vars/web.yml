ports:
  alpha: 8081
  beta: 8082
