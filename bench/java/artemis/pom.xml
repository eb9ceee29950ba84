<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>winnow</groupId>
    <artifactId>rivals</artifactId>
    <version>1</version>
  </parent>
  <artifactId>artemis</artifactId>

  <properties>
    <rival.version>2.57.0</rival.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.artemis</groupId>
      <artifactId>artemis-server</artifactId>
      <version>${rival.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.artemis</groupId>
      <artifactId>artemis-amqp-protocol</artifactId>
      <version>${rival.version}</version>
    </dependency>
  </dependencies>
</project>
