# The image of `lockstep serve`. docs/guides/serve.md says how to run it.
FROM node:24-bookworm AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

# The versions that Lambda's render function has, so that both render a stack alike.
FROM node:24-bookworm AS tools
ARG TARGETARCH
ARG KUBECTL_VERSION=v1.34.5
ARG HELM_VERSION=v4.1.4
WORKDIR /tools
RUN kubectl="https://dl.k8s.io/release/$KUBECTL_VERSION/bin/linux/$TARGETARCH/kubectl" \
 && helm="helm-$HELM_VERSION-linux-$TARGETARCH.tar.gz" \
 && curl --fail --silent --show-error --location --remote-name-all \
      "$kubectl" "$kubectl.sha256" "https://get.helm.sh/$helm" "https://get.helm.sh/$helm.sha256sum" \
 && printf '%s  kubectl\n' "$(cat kubectl.sha256)" > kubectl.sha256sum \
 && sha256sum --check kubectl.sha256sum "$helm.sha256sum" \
 && tar --extract --file "$helm" --strip-components=1 "linux-$TARGETARCH/helm" \
 && chmod 755 kubectl helm

# The bundle needs no packages, so none of node_modules is shipped.
FROM node:24-bookworm-slim
COPY --from=tools /tools/kubectl /tools/helm /usr/local/bin/
COPY --from=build --chown=node /source/package.json /source/LICENSE /opt/lockstep/
COPY --from=build --chown=node /source/dist/cli /opt/lockstep/cli/
RUN ln -s /opt/lockstep/cli/main.js /usr/local/bin/lockstep
# The user "node", by number, so that Kubernetes can tell that it is not root.
USER 1000
WORKDIR /home/node
EXPOSE 3000
ENTRYPOINT ["lockstep"]
