FROM debian:stable-slim
RUN echo "greeting = goodbye" > /etc/greeting.conf
WORKDIR /app
