# AWS CloudTrail: the files that it delivers to S3, or one event a line.
# It also reads the output of `lookup-events` and EventBridge. The actor is the user or
# role name, the action is the event name, and the target is `BUCKET/KEY` or each other
# resource. If none of an event's parameters is known, the target is the service, as in
# `glue.amazonaws.com`.
format: jsonl
detect:
  - {eventName: .+, eventTime: .+, eventVersion: .+}
  - {eventName: .+, eventTime: .+, userIdentity.type: .+}
  - {eventName: .+, eventTime: .+, userIdentity.userName: .+}
list: Records
# As `aws cloudtrail lookup-events` and EventBridge wrap an event.
record: [CloudTrailEvent, detail]
remote: true
fields:
  id: eventID
  time: eventTime
  # A user's name, or a role's. The root user and AWS's own services have neither.
  actor:
    - userIdentity.userName
    - userIdentity.sessionContext.sessionIssuer.userName
    - userIdentity.arn
    - userIdentity.onBehalfOf.userId
    - userIdentity.invokedBy
    - userIdentity.principalId
    - userIdentity.accountId
  action: eventName
  # Each service has its own parameters. Failing those, the target is the service.
  target:
    - ${requestParameters.bucketName}/${requestParameters.key}
    - requestParameters.bucketName
    - requestParameters.secretId
    - requestParameters.roleArn
    - requestParameters.roleName
    - requestParameters.userName
    - requestParameters.functionName
    - requestParameters.tableName
    - requestParameters.name
    - requestParameters.names
    - requestParameters.secretIdList
    - resources.*.ARN
    - requestParameters.instancesSet.items.*.instanceId
    - requestParameters.instanceId
    - requestParameters.instanceIds
    - requestParameters.volumeId
    - requestParameters.snapshotId
    - requestParameters.imageId
    - requestParameters.groupId
    - requestParameters.vpcId
    - requestParameters.dBInstanceIdentifier
    - requestParameters.dBClusterIdentifier
    - requestParameters.dBSnapshotIdentifier
    - requestParameters.keyId
    - requestParameters.groupName
    - requestParameters.policyArn
    - requestParameters.logGroupName
    - requestParameters.stackName
    - requestParameters.repositoryName
    - requestParameters.clusterName
    - requestParameters.cluster
    - requestParameters.queueUrl
    - requestParameters.topicArn
    - requestParameters.trailName
    - requestParameters.detectorId
    - requestParameters.hostedZoneId
    - eventSource
  also: requestParameters.x-amz-copy-source
  outcome: [errorCode, responseElements.ConsoleLogin]
outcomes:
  ok: ["", Success]
  denied: [Failure, "*AccessDenied*", "*Unauthorized*", "*Forbidden*"]
  failed: ["*"]
