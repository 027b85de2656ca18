apiVersion: v1
kind: ConfigMap
metadata: { name: neap-status }
data:
  status: |
    Cluster shop at 2026-12-01T12:00:00Z: 2 machines at $0.192/h, $140.16 a month; 1 pending pod.
    SCALING HAS STOPPED: Temporal does not answer
    PAUSED: nothing is bought or removed until "neap resume".

    NODE      PHASE                             PROFILE  TYPE      CAPACITY   ZONE           $/H  PODS  CPU  MEMORY  WORKFLOW
    eks-kept  ready,protected,paused,not-ready  general  m5.large  on-demand  us-east-1a  0.0960     3  50%     25%  https://temporal-ui.example.com/namespaces/neap/workflows/node%2Fi-0a1b2c3d4e5f60002
    and 1 more

    OPERATION   WHAT    WORKFLOW
    launch      1 node  https://temporal-ui.example.com/namespaces/neap/workflows/launch%2F5f2b8c1d9e3a7046
    disruption  1 node  https://temporal-ui.example.com/namespaces/neap/workflows/disruption%2F5f2b8c1d9e3a7046
    gang        1 node  https://temporal-ui.example.com/namespaces/neap/workflows/gang%2F5f2b8c1d9e3a7046

    BACK-OFF                                          CAUSE         UNTIL                 MESSAGE
    profile general, m5.large, us-east-1a, on-demand  registration  2026-12-01T12:17:00Z  refused
    and 6 more

    LIMIT  OF               USED  MAX  SHARE
    nodes  profile general     2   50     4%
  status.json: '{"cluster":"shop","updatedAt":"2026-12-01T12:00:00.000Z","stopped":"Temporal does not answer","paused":true,"temporal":{"namespace":"neap","ui":"https://temporal-ui.example.com"},"machines":2,"hourlyCost":0.192,"pendingPods":1,"nodes":[{"name":"eks-kept","machine":"i-0a1b2c3d4e5f60002","profile":"general","instanceType":"m5.large","zone":"us-east-1a","capacityType":"on-demand","price":0.096,"phase":"ready","pods":3,"fill":{"cpu":0.5,"memory":0.25},"marks":["protected","paused","not-ready"],"workflowId":"node/i-0a1b2c3d4e5f60002"}],"limits":[{"limit":"nodes","profile":"general","used":2,"max":50,"share":0.04,"reached":false}],"backoffs":[{"profile":"general","instanceType":"m5.large","zone":"us-east-1a","capacityType":"on-demand","cause":"registration","message":"refused","until":"2026-12-01T12:17:00.000Z"}],"operations":[{"kind":"launch","summary":"1 node","workflowId":"launch/5f2b8c1d9e3a7046"},{"kind":"disruption","summary":"1 node","workflowId":"disruption/5f2b8c1d9e3a7046"},{"kind":"gang","summary":"1 node","workflowId":"gang/5f2b8c1d9e3a7046"}],"unlisted":{"nodes":1,"backoffs":6,"operations":0}}'
