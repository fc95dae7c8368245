// A doubly linked list whose links live in its elements, so that it never allocates.
#pragma once

namespace tutti::core {

// Derive from ListNode<Tag> once for each list that an object can be on at the same time.
template <class Tag = void>
class ListNode {
 public:
  ListNode() = default;
  ListNode(const ListNode&) = delete;
  ListNode& operator=(const ListNode&) = delete;

  bool linked() const { return next_ != nullptr; }

  void Unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

 private:
  template <class, class>
  friend class IntrusiveList;

  ListNode* previous_ = nullptr;
  ListNode* next_ = nullptr;
};

template <class T, class Tag = void>
class IntrusiveList {
  using Node = ListNode<Tag>;

 public:
  // Stays valid when the element that it points to is unlinked.
  class Iterator {
   public:
    explicit Iterator(Node* node) : node_(node), next_(node->next_) {}
    T& operator*() const { return static_cast<T&>(*node_); }
    Iterator& operator++() { return *this = Iterator(next_); }
    bool operator==(const Iterator& other) const { return node_ == other.node_; }

   private:
    Node* node_;
    Node* next_;
  };

  IntrusiveList() { head_.previous_ = head_.next_ = &head_; }

  bool empty() const { return head_.next_ == &head_; }
  T& front() const { return static_cast<T&>(*head_.next_); }
  Iterator begin() const { return Iterator(head_.next_); }
  Iterator end() const { return Iterator(&head_); }

  void PushBack(T& element) {
    Node& node = element;
    node.previous_ = head_.previous_;
    node.next_ = &head_;
    head_.previous_->next_ = &node;
    head_.previous_ = &node;
  }

  T& PopFront() {
    T& element = front();
    head_.next_->Unlink();
    return element;
  }

 private:
  mutable Node head_;
};

}  // namespace tutti::core
