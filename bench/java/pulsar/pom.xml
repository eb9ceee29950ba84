<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>winnow</groupId>
    <artifactId>rivals</artifactId>
    <version>1</version>
  </parent>
  <artifactId>pulsar</artifactId>

  <properties>
    <rival.version>4.2.4</rival.version>
  </properties>

  <!-- The versions of its libraries that Pulsar is released with. -->
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.pulsar</groupId>
        <artifactId>pulsar</artifactId>
        <version>${rival.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.apache.pulsar</groupId>
      <artifactId>pulsar-broker</artifactId>
      <version>${rival.version}</version>
    </dependency>
  </dependencies>
</project>
