// Ethernet and IP addresses: their text, and how one is formed from another.

#include "wire/address.h"

#include <gtest/gtest.h>

namespace ronic::wire {
namespace {

IpAddress ip(const std::string& text) {
    return IpAddress::parse(text).value();
}

TEST(Mac, IsReadInEitherCaseAndPrintedInLowerCase) {
    EXPECT_EQ(Mac::parse("02:00:C0:00:02:0a").value().to_string(), "02:00:c0:00:02:0a");
}

TEST(Mac, AnythingButSixBytesIsRefused) {
    for (const char* text : {"", "02:00:c0:00:02", "02:00:c0:00:02:01:07", "02:00:c0:00:02:011",
                             "02:00:c0:00:02:0g"}) {
        EXPECT_FALSE(Mac::parse(text).has_value()) << text;
    }
}

TEST(IpAddress, Ipv4IsHeldAsAMappedGid) {
    EXPECT_EQ(ip("192.0.2.1"), ip("::ffff:192.0.2.1"));
    EXPECT_EQ(ip("192.0.2.1").v4_value(), 0xc0000201);
    EXPECT_EQ(IpAddress::v4(0xc0000201).to_string(), "192.0.2.1");
    EXPECT_FALSE(ip("::192.0.2.1").is_v4());
}

TEST(IpAddress, AnythingButAWholeAddressIsRefused) {
    for (const char* text : {"", "192.0.2", "192.0.2.256", "192.0.2.1/24", "fe80:::1", "host"}) {
        EXPECT_FALSE(IpAddress::parse(text).has_value()) << text;
    }
}

TEST(IpAddress, MulticastIsRecognisedInBothFamilies) {
    EXPECT_TRUE(ip("224.0.0.1").is_multicast());
    EXPECT_TRUE(ip("ff02::1").is_multicast());
    EXPECT_FALSE(ip("240.0.0.1").is_multicast());
    EXPECT_FALSE(ip("fe80::e000:1").is_multicast());
}

TEST(IpAddress, ALinkLocalAddressHoldsTheMacItWasFormedFrom) {
    const Mac mac = Mac::parse("02:00:c0:00:02:01").value();
    EXPECT_EQ(IpAddress::link_local(mac).to_string(), "fe80::c0ff:fe00:201");
    EXPECT_EQ(ip("fe80::c0ff:fe00:201").embedded_mac(), mac);
    EXPECT_FALSE(ip("fe80::1").embedded_mac().has_value());
    EXPECT_FALSE(ip("2001:db8::c0ff:fe00:201").embedded_mac().has_value());
}

TEST(DerivedMac, IsLocalUnicastAndEndsInTheAddress) {
    EXPECT_EQ(derived_mac(ip("127.77.0.1")).to_string(), "02:52:7f:4d:00:01");
}

}  // namespace
}  // namespace ronic::wire
