// An intrusive FIFO list: joining and leaving take constant time and allocate nothing.
#pragma once

namespace ronic {

// A base class that lets an object stand in one list. Several tags give several lists.
// The object leaves its list when it is destroyed.
template <typename Tag>
class ListNode {
public:
    ListNode() = default;
    ListNode(const ListNode&) = delete;
    ListNode& operator=(const ListNode&) = delete;
    ~ListNode() { unlink(); }

    bool linked() const { return next_ != this; }

    void unlink() {
        previous_->next_ = next_;
        next_->previous_ = previous_;
        previous_ = this;
        next_ = this;
    }

private:
    template <typename, typename>
    friend class List;

    ListNode* previous_ = this;
    ListNode* next_ = this;
};

template <typename T, typename Tag = T>
class List {
public:
    bool empty() const { return !head_.linked(); }
    bool has_one() const { return !empty() && head_.next_ == head_.previous_; }
    T& front() const { return static_cast<T&>(*head_.next_); }

    // These do nothing if the item is in a list already.
    void push_back(T& item) { insert_before(head_, item); }
    void push_front(T& item) { insert_before(*head_.next_, item); }

    T& pop_front() {
        T& item = front();
        remove(item);
        return item;
    }

    static void remove(T& item) { static_cast<ListNode<Tag>&>(item).unlink(); }

private:
    static void insert_before(ListNode<Tag>& next, ListNode<Tag>& node) {
        if (node.linked()) {
            return;
        }
        node.previous_ = next.previous_;
        node.next_ = &next;
        next.previous_->next_ = &node;
        next.previous_ = &node;
    }

    ListNode<Tag> head_;
};

}  // namespace ronic
